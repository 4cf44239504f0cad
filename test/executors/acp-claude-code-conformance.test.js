import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('acp:claude-code');
