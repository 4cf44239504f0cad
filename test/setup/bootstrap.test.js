import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { removeOrphans } from './build.js';
import { isInstalled } from './is-installed.js';

function project(files) {
  const root = mkdtempSync(join(tmpdir(), 'reins-setup-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, json] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), JSON.stringify(json));
  }
  return root;
}

const a = { 'node_modules/a': { version: '1.0.0' } };
const lockfile = { packages: { '': {}, ...a, 'node_modules/for-another-os': { version: '1.0.0', optional: true } } };
const folder = { 'node_modules/a/package.json': {} };
const record = (packages) => ({ 'node_modules/.package-lock.json': { packages } });

test.each([
  ['a complete install is kept', { ...folder, ...record(a) }, true],
  ['a fresh clone needs an install', {}, false],
  ['an interrupted install is redone', folder, false],
  ['another version is replaced', { ...folder, ...record({ 'node_modules/a': { version: '0.9.0' } }) }, false],
  ['a new dependency is installed', record({}), false],
  ['a deleted package is put back', record(a), false],
])('%s', (_, files, expected) => {
  expect(isInstalled(project({ 'package-lock.json': lockfile, ...files }))).toBe(expected);
});

test('a build removes the output of deleted sources, and nothing else', () => {
  const outputs = ['.tsbuildinfo', 'gone.d.ts', 'gone.js', 'kept.d.ts', 'kept.js'];
  const paths = ['lib/kept.ts', ...outputs.map((name) => `dist/lib/${name}`)];
  const root = project(Object.fromEntries(paths.map((path) => [path, {}])));
  removeOrphans(root);
  expect(readdirSync(join(root, 'dist/lib')).sort()).toEqual(['.tsbuildinfo', 'kept.d.ts', 'kept.js']);
});
