import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { onTestFinished } from 'vitest';
import { newStore, scratch } from './puppet.js';
import { sh, shellTurns } from './shell-turns-agent.js';
import { storeAt } from './stores.js';

export { sh, shellTurns };

/** A workspace, and a runtime on disk whose sessions have checkpoints and run their prompts there. `again` makes another. */
export async function withCheckpoints(setUp = ':', { adapter, folder = scratch(), ...options } = {}) {
  const cwd = join(folder, `it's a "place" $HOME`);
  mkdirSync(cwd, { recursive: true });
  sh(cwd, setUp);
  const conversations = new Map();
  const storage = {
    store: newStore(),
    stateDir: join(folder, 'state'),
    sealKey: 'a'.repeat(64),
    ...options,
  };
  const adapters = [{ ...shellTurns(conversations), ...adapter }];
  const again = async (more) => {
    const runtime = await createRuntime({ ...storage, adapters, store: await storeAt(storage.store), ...more });
    onTestFinished(() => runtime.close());
    return runtime;
  };
  const runtime = await again();
  const defaults = { agent: 'shell', cwd, permissions: 'allow-all', checkpoints: true };
  return {
    ...{ runtime, cwd, folder, storage, again, defaults, conversations },
    start: (more) => runtime.startSession({ ...defaults, ...more }),
    sh: (script) => sh(cwd, script),
    /** Each file outside `.git` with its content, in a line. */
    files: () => sh(cwd, 'grep -r --exclude-dir=.git "" . | cut -c3- | LC_ALL=C sort').trim().split('\n').join(' '),
  };
}

/** Runs a turn to its success. */
export async function ran(session, prompt) {
  const turn = await session.send(prompt);
  await turn.text();
  return turn;
}

/** The prompts that a session's agent knows. */
export const known = async (session) => (await session.send(':')).text();
