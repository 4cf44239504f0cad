import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('pi', /^(allow-edits holds|a skill with|a killed host leaves|no editor)/);
