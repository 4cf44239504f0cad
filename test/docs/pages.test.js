import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { PAGES } from './blocks.js';
import { PAGES as GENERATED, regenerate } from './generated/pages.js';

// The page on the machines is checked in test/machines/product.test.js, which has explored them.
const OTHER_GENERATED = Object.keys(GENERATED).filter((page) => page !== 'docs/machines.md');

test.each(OTHER_GENERATED)('%s is current (if not, run `npm run docs`)', (page) => {
  const { current, wanted } = regenerate(page);
  expect(current).toBe(wanted);
});

/** As GitHub makes them: a heading that repeats gets a number. */
function anchorsOf(path) {
  const text = readFileSync(path, 'utf8');
  const anchors = new Set([...text.matchAll(/<a id="(.*?)">/g)].map(([, id]) => id));
  for (const [, title] of text.matchAll(/^#+ (.*)/gm)) {
    const slug = title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

test('every link between pages leads to a file and a heading', () => {
  const reference = readdirSync(join(checkout, 'docs/api')).map((name) => `docs/api/${name}`);
  const pages = [...PAGES, ...reference, 'CHANGELOG.md', 'CONTRIBUTING.md'].map((page) => join(checkout, page));
  const anchors = new Map(pages.map((page) => [page, anchorsOf(page)]));
  const links = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, file, anchor]) => ({
      page,
      target: file ? join(dirname(page), file) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(0);
  expect(
    links.filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchors.get(target)?.has(anchor))),
  ).toEqual([]);
});

test('the README lists every page', () => {
  const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
  expect(PAGES.filter((page) => page !== 'README.md' && !readme.includes(`(${page})`))).toEqual([]);
});
