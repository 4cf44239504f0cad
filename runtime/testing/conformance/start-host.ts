import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import type { SessionOptions } from '../../index.js';
import type { Bench } from './bench.js';

/** What `host.ts` reads from its stdin. */
export interface HostJob {
  adapter: string;
  storage: Bench['storage'];
  options: SessionOptions;
  prompt: string;
  /** Opens the stored session of that id, in place of starting one. */
  reopens?: boolean;
  /** Approves the actions that name one of these paths and denies the rest. Without it, requests wait. */
  approves?: string[];
  /** Rewinds to before this turn in place of sending the prompt, and is killed just before that is committed. */
  diesRewinding?: string;
}

/** How a host differs from the usual one. */
interface HostSetup extends Partial<Pick<HostJob, 'storage' | 'reopens' | 'approves' | 'diesRewinding'>> {
  /** Its environment beside `PATH`. */
  variables?: Record<string, string>;
}

/** Runs a turn in a host process of its own. `exited` gives the pids of the programs that it started. */
export function startHost(
  bench: Bench,
  options: Partial<SessionOptions>,
  prompt: string,
  { variables, ...setup }: HostSetup = {},
): { kill(): void; exited: Promise<number[]> } {
  const script = fileURLToPath(new URL('host.js', import.meta.url));
  const host = spawn(process.execPath, [script], {
    stdio: ['pipe', 'pipe', 'inherit'],
    env: { PATH: process.env.PATH, ...variables },
  });
  const kill = (): void => void host.kill('SIGKILL');
  bench.defer(kill);
  const job: HostJob = {
    adapter: String(bench.subject.adapter),
    storage: bench.storage,
    options: { ...bench.options, ...options },
    prompt,
    ...setup,
  };
  host.stdin.end(JSON.stringify(job));
  const exited = Promise.all([text(host.stdout), once(host, 'exit')]).then(([pids, [code]]) => {
    assert.ok(!code, 'The other host failed.');
    return pids.trim().split('\n').map(Number);
  });
  return { kill, exited };
}
