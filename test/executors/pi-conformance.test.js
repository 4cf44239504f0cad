import { conformsElsewhere } from './conformance.js';

await conformsElsewhere(
  'pi',
  /^(text streams|a denial stops|allow-edits holds|a host tool is|a skill with|a killed host|no editor)/,
);
