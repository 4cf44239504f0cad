import { conformsElsewhere } from './conformance.js';

await conformsElsewhere('claude');
