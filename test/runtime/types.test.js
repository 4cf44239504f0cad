import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { STRICTNESS, writeTsconfig } from '../package/typescript.js';
import { checkout } from '../setup/checkout.js';
import { scratch } from '../support/puppet.js';

// The package's check compiles the same programs against an installed copy.
const PROGRAMS = ['actors', 'options', 'usage'].map((name) => join(checkout, `test/package/consumer/${name}.ts`));

test('the public types infer what they promise, and reject each misuse', async () => {
  const folder = scratch();
  writeTsconfig(folder, STRICTNESS['the settings of tsc --init'], PROGRAMS);
  const { exitCode, stdout } = await execa(join(checkout, 'node_modules/.bin/tsc'), ['-p', folder], { reject: false });
  expect([stdout, exitCode]).toEqual(['', 0]);
});
