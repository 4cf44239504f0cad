// `npm run docs`: rewrites the generated sections of the docs, and prints the machines' counts.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../setup/checkout.js';
import { PAGES, regenerate } from './pages.js';

for (const page of Object.keys(PAGES)) {
  const { wanted, sections } = regenerate(page);
  writeFileSync(join(checkout, page), wanted);
  if (sections.counts) console.log(sections.counts.replace(/\[(\w+)\]\(#\w+\)/g, '$1'));
}
