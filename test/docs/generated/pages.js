import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../setup/checkout.js';
import { agentSections } from './agents.js';
import { machineSections } from './machines.js';
import { routeSections } from './routes.js';

/** The pages that have generated sections. */
export const PAGES = {
  'docs/agents.md': agentSections,
  'docs/http.md': routeSections,
  'docs/machines.md': machineSections,
};

/** A page as it is, and as it should be. Each section lies between `<!-- generated: NAME -->` and `<!-- end -->`. */
export function regenerate(page) {
  const current = readFileSync(join(checkout, page), 'utf8');
  const sections = Object.fromEntries(Object.entries(PAGES[page]).map(([name, make]) => [name, make()]));
  const wanted = Object.entries(sections).reduce((text, [name, section]) => {
    const place = new RegExp(`(?<=<!-- generated: ${name} -->).*?(?=<!-- end -->)`, 's');
    if (!place.test(text)) throw new Error(`${page} has no place for the section "${name}".`);
    return text.replace(place, () => `\n\n${section}\n\n`);
  }, current);
  return { current, wanted, sections };
}
