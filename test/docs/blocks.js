import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../setup/checkout.js';

/** The page whose examples need servers, and so run in the cluster suite. */
export const CLUSTER_PAGE = 'docs/temporal.md';

/** A page's JavaScript blocks. Each is a whole program. */
export function blocksOf(page) {
  const text = readFileSync(join(checkout, page), 'utf8');
  return [...text.matchAll(/^ *```(?:js|javascript)\b.*\n([\s\S]*?)^ *```/gm)].map((match) => ({
    place: `${page}:${text.slice(0, match.index).split('\n').length}`,
    code: match[1],
  }));
}
