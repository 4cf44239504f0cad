import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('codex', /^(allow-edits holds|a host tool is|a killed host leaves|in a package)/);
