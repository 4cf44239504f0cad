import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:claude-code', /^(text streams|allow-edits holds|a host tool is|a killed host)/);
