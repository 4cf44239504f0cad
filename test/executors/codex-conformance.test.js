import { conformsElsewhere } from './conformance.js';

await conformsElsewhere(
  'codex',
  /^(text streams|a denial stops|allow-edits holds|a host tool is|a skill with|a killed host|in a package)/,
);
