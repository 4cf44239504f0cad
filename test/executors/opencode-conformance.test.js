import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('opencode', /^(a host tool is|a killed host leaves|no editor)/);
