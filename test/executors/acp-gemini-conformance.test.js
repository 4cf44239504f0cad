import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:gemini');
