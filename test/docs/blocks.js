import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../setup/checkout.js';

/** The manual's written pages, which leaves out the generated API reference. */
export const PAGES = [
  'README.md',
  ...readdirSync(join(checkout, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md') && !name.startsWith('api/'))
    .map((name) => `docs/${name}`),
];

/** The page whose examples need servers, and so run in the cluster suite. */
export const CLUSTER_PAGE = 'docs/temporal.md';

/** A page's blocks in some languages. Each is a whole program. */
export function blocksOf(page, languages = ['js', 'javascript']) {
  const text = readFileSync(join(checkout, page), 'utf8');
  const fenced = new RegExp(`^ *\`{3}(?:${languages.join('|')})\\b.*\\n([^]*?)^ *\`{3}`, 'gm');
  return [...text.matchAll(fenced)].map((match) => ({
    place: `${page}:${text.slice(0, match.index).split('\n').length}`,
    code: match[1],
  }));
}
