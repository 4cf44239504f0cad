import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('opencode', /^(text streams|allow-edits holds|a host tool is|a killed host|no editor)/);
