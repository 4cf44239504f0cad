import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { STRICTNESS, writeTsconfig } from '../../package/typescript.js';
import { checkout } from '../../setup/checkout.js';
import { scratch } from '../../support/puppet.js';
import { blocksOf } from '../blocks.js';

const REFERENCE = 'docs/api';

/** What the reference's first page says that an example may take as given. */
const GIVEN = `
declare const runtime: import('agent-reins').Runtime;
declare const session: import('agent-reins').Session;
declare const turn: import('agent-reins').Turn;
declare const machine: import('xstate').StateMachine<any, any, any, any, any, any, any, any, any, undefined, any, any, any, any>;
`;

const pagesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]));

test('every exported name has a comment, and the API reference is current (if not, run `npm run docs`)', async () => {
  const folder = scratch();
  const { all, exitCode } = await execa('node', [join(import.meta.dirname, 'main.js'), folder], {
    all: true,
    reject: false,
  });
  expect(exitCode, all).toBe(0);
  expect(pagesIn(join(checkout, REFERENCE))).toEqual(pagesIn(folder));
}, 180_000);

test('every example in the API reference compiles under strict TypeScript', async () => {
  const folder = scratch();
  mkdirSync(join(folder, 'node_modules/@statelyai'), { recursive: true });
  symlinkSync(checkout, join(folder, 'node_modules/agent-reins'));
  for (const name of ['@statelyai/inspect', 'xstate', 'zod']) {
    symlinkSync(join(checkout, 'node_modules', name), join(folder, 'node_modules', name));
  }
  const examples = readdirSync(join(checkout, REFERENCE))
    .flatMap((page) => blocksOf(`${REFERENCE}/${page}`, ['ts']))
    .map(({ place, code }) => [`${place.slice(REFERENCE.length + 1).replace(':', '-')}.mts`, code]);
  expect(examples.length).toBeGreaterThan(30);
  const files = Object.fromEntries([['given.d.ts', GIVEN], ...examples]);
  for (const [name, code] of Object.entries(files)) writeFileSync(join(folder, name), code);
  writeTsconfig(folder, STRICTNESS['the settings of tsc --init'], Object.keys(files));
  const { exitCode, stdout } = await execa(join(checkout, 'node_modules/.bin/tsc'), ['-p', folder], { reject: false });
  expect([stdout, exitCode]).toEqual(['', 0]);
});
