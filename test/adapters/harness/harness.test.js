import { fork } from 'node:child_process';
import { on, once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { modernNode } from '../../agents/install.js';
import { CASES } from './cases.js';

// The SDK needs Node 22, and Pi runs inside its host, so the cases run in a child with a throwaway home.
let home;
let host;
let exited;
let stderr = '';

beforeAll(() => {
  home = mkdtempSync(join(tmpdir(), 'reins-harness-'));
  const cache = join(import.meta.dirname, 'packages/node_modules/.compiled');
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, PI_OFFLINE: '1', NODE_COMPILE_CACHE: cache };
  const stdio = ['ignore', 'ignore', 'pipe', 'ipc'];
  host = fork(join(import.meta.dirname, 'host.js'), { execPath: modernNode, execArgv: [], cwd: home, env, stdio });
  host.stderr.on('data', (text) => {
    stderr += text;
  });
  exited = once(host, 'close');
});

afterAll(async () => {
  host.kill('SIGKILL');
  await exited;
  rmSync(home, { recursive: true, force: true });
});

async function run(name) {
  host.send(name, () => {});
  for await (const [result] of on(host, 'message')) if (result.name === name) return result.failure;
}

// Some cases wait for two hosts to import Pi.
test.each(Object.keys(CASES))('%s', { timeout: 120_000 }, async (name) => {
  expect(await Promise.race([run(name), exited.then(() => `The host ended: ${stderr}`)])).toBeUndefined();
});
