import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { launch, startSession } from './harness.js';

const refusal = (host, spec) => launch(host, spec).then(expect.unreachable, (error) => error);

test('a missing program is reported with the way to install it', async () => {
  const { host } = await startSession();
  expect(await refusal(host, { command: 'no-such-agent', installHint: 'npm i -g some-agent' })).toMatchObject({
    code: 'not_installed',
    message: expect.stringMatching(/no-such-agent was not found.*npm i -g some-agent.*`executable`/),
  });
});

test('a missing folder is not taken for a missing program', async () => {
  const { host, cwd } = await startSession();
  rmSync(cwd, { recursive: true });
  expect(await refusal(host, { command: 'sh' })).toMatchObject({
    code: 'launch_failed',
    message: expect.stringContaining(`${cwd} does not exist`),
  });
});

test.for([
  ['a missing interpreter', '#!/no/such/shell\n', 0o755, 'interpreter "/no/such/shell" was not found'],
  ['an interpreter that env cannot find', '#!/usr/bin/env no-node\n', 0o755, 'interpreter "no-node" was not found'],
  ['a Windows line end', '#!/bin/sh\r\n', 0o755, 'interpreter "/bin/sh\\r" was not found'],
  ['no permission to run', '#!/bin/sh\n', 0o644, 'is not executable'],
])('a script with %s is refused for that reason', async ([, text, mode, reason]) => {
  const { host, cwd } = await startSession();
  writeFileSync(join(cwd, 'agent'), text, { mode });
  for (const spec of [{ command: './agent' }, { command: 'agent', env: { PATH: cwd } }]) {
    expect(await refusal(host, spec)).toMatchObject({
      code: 'launch_failed',
      message: expect.stringContaining(reason),
    });
  }
});

test('a match on the PATH that cannot run does not hide a later one', async () => {
  const { host, cwd } = await startSession();
  mkdirSync(join(cwd, 'echo'));
  const env = { PATH: `${cwd}:${process.env.PATH}` };
  const { printed } = await launch(host, { command: 'echo', args: ['$HOME; *'], env });
  expect(await printed(1)).toEqual(['$HOME; *']);
});

test.for([
  ['an argument that is too long', { args: ['private'.repeat(500_000)] }, /too large.*E2BIG/],
  ['a null character in an argument', { args: ['private\0'] }, /null character/],
  ['a null character in a variable', { env: { NAME: 'private\0' } }, /null character/],
])('%s is refused without being quoted', async ([, spec, message]) => {
  const { host } = await startSession();
  const error = await refusal(host, { command: 'sh', ...spec });
  expect(error).toMatchObject({ code: 'launch_failed', message: expect.stringMatching(message) });
  expect(inspect(error, { depth: null })).not.toContain('private');
});

test('Windows is refused with the advice to use WSL', async () => {
  const { host } = await startSession();
  const platform = Object.getOwnPropertyDescriptor(process, 'platform');
  Object.defineProperty(process, 'platform', { value: 'win32' });
  onTestFinished(() => Object.defineProperty(process, 'platform', platform));
  expect(await refusal(host, { command: 'sh' })).toMatchObject({
    code: 'unsupported',
    message: expect.stringContaining('WSL'),
  });
});
