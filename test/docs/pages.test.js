import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { PAGES, regenerate } from './generated/pages.js';

test.each(Object.keys(PAGES))('%s is current (if not, run `npm run docs`)', (page) => {
  const { current, wanted } = regenerate(page);
  expect(current).toBe(wanted);
});

const pagesIn = (folder) =>
  readdirSync(join(checkout, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(checkout, folder, name));
const anchorsOf = (path) =>
  [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link between pages leads to a file and a heading', () => {
  const links = [...pagesIn('.'), ...pagesIn('docs')].flatMap((page) =>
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
  expect(pagesIn('docs').filter((page) => !readme.includes(`(${page.slice(checkout.length + 1)})`))).toEqual([]);
});
