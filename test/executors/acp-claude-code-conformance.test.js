import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:claude-code', /^(a host tool is|a killed host leaves)/);
