import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { openPostgresStore } from 'agent-reins/postgres';
import { expect, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { failure, scratch } from '../support/puppet.js';

const URL = 'postgres://user:made-up-password@127.0.0.1:1/db';

test.each([
  [undefined, {}, /connection string: expected string/],
  ['agents.db', {}, /expected a URL/],
  ['postgres://user:made-up-password#@127.0.0.1:1/db', {}, /Percent-encode/],
  [`${URL}?sslrootcert=/no/such.pem`, {}, /\/no\/such.pem cannot be read/],
  [URL, { leaseMs: 1 }, /"leaseMs"/],
  [URL, { schema: 'a"b' }, /"schema"/],
  [URL, { lease: 1 }, /unknown option "lease"/],
])('bad input is refused by name, without the password (%s, %j)', async (url, options, message) => {
  const error = await failure(openPostgresStore(url, options));
  expect(error).toMatchObject({ code: 'invalid_options', message: expect.stringMatching(message) });
  expect(inspect(error)).not.toContain('made-up-password');
});

test('without its driver, the store gives the install command', () => {
  const cwd = scratch();
  for (const name of ['dist', 'package.json']) cpSync(join(checkout, name), join(cwd, name), { recursive: true });
  mkdirSync(join(cwd, 'node_modules'));
  for (const name of readdirSync(join(checkout, 'node_modules')).filter((entry) => entry !== 'pg'))
    symlinkSync(join(checkout, 'node_modules', name), join(cwd, 'node_modules', name));
  const input = `import { openPostgresStore } from 'agent-reins/postgres';
    await openPostgresStore('${URL}').catch(({ code, message }) => console.log(code, message));`;
  const { stdout } = spawnSync(process.execPath, ['--input-type=module'], { cwd, input, encoding: 'utf8' });
  expect(stdout).toMatch(/^not_installed .*npm install pg$/m);
});
