import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect } from 'vitest';

/** Resolves when a host with this storage has been killed while it started a session with these options. */
export async function dieInStart(storage, options) {
  const args = [join(import.meta.dirname, 'dying-start.js'), JSON.stringify({ storage, options })];
  expect(await once(spawn(process.execPath, args, { stdio: 'inherit' }), 'exit')).toEqual([null, 'SIGKILL']);
}
