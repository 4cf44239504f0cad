import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { patch } from './support.js';

/** No file lies in the workspace itself: leave to write there would cover every new folder. */
export const FILES = { 'workspace/old/moved': 'one\n', 'workspace/old/gone': 'two\n', 'workspace/old/kept': '' };

export const REARRANGE = patch(
  ...['*** Add File: new/deep/a', '+sloe', '*** Add File: new/other/b', '+haw'],
  ...['*** Update File: old/moved', '*** Move to: far/away/moved', '@@', '-one', '+three'],
  '*** Delete File: old/gone',
);

/** All that is in a workspace, but for git's files and the store. */
export const treeOf = (cwd) =>
  readdirSync(cwd, { recursive: true })
    .filter((path) => !/^(\.git|agents\.db)/.test(path))
    .sort();

/** Checks that a workspace with `FILES` has had `REARRANGE` applied, and nothing else. */
export function expectRearranged(cwd) {
  expect(treeOf(cwd).join(' ')).toBe(
    'far far/away far/away/moved new new/deep new/deep/a new/other new/other/b old old/kept',
  );
  expect(readFileSync(join(cwd, 'far/away/moved'), 'utf8')).toBe('three\n');
  expect(statSync(join(cwd, 'new/deep')).mode).toBe(statSync(join(cwd, 'old')).mode);
}
