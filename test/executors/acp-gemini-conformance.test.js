import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:gemini', /^(text streams|allow-edits holds|a host tool is|a killed host)/);
