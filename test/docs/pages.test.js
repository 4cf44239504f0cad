import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { PAGES } from './blocks.js';
import { PAGES as GENERATED, regenerate } from './generated/pages.js';

test.each(Object.keys(GENERATED))('%s is current (if not, run `npm run docs`)', (page) => {
  const { current, wanted } = regenerate(page);
  expect(current).toBe(wanted);
});

const anchorsOf = (path) =>
  [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link between pages leads to a file and a heading', () => {
  const pages = [...PAGES, 'CHANGELOG.md', 'CONTRIBUTING.md'].map((page) => join(checkout, page));
  const links = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, file, anchor]) => ({
      page,
      target: file ? join(dirname(page), file) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(0);
  expect(
    links.filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))),
  ).toEqual([]);
});

test('the README lists every page', () => {
  const readme = readFileSync(join(checkout, 'README.md'), 'utf8');
  expect(PAGES.filter((page) => page !== 'README.md' && !readme.includes(`(${page})`))).toEqual([]);
});
