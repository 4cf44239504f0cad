import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime, ReinsError } from 'agent-reins';
import { onTestFinished } from 'vitest';
import { scratch } from './puppet.js';
import { storeAt } from './stores.js';

/** Runs a shell script in a folder, with none of the user's settings. */
export const sh = (cwd, script) =>
  execFileSync('sh', ['-ec', script], { cwd, env: { PATH: process.env.PATH }, encoding: 'utf8' });

/**
 * An agent that runs each prompt as a shell script, and answers with the prompts that it knew before. One that ends in
 * `# hang` never ends. It cannot resume a conversation that has had no prompt, as real agents cannot.
 */
export function shellTurns(conversations = new Map()) {
  return {
    kind: 'shell',
    capabilities: { resume: 'native', fork: 'native', rewind: 'native' },
    async open({ cwd }, { resume, fork, before, identify }) {
      const saved = resume ? conversations.get(resume.nativeId) : [];
      const end = before ? saved?.findIndex(({ id }) => id === before) : saved?.length;
      if (!(end >= 0) || (resume && end === 0)) throw new ReinsError('resume_failed', 'There is no such conversation.');
      const nativeId = resume && !fork ? resume.nativeId : randomUUID();
      const prompts = saved.slice(0, end);
      conversations.set(nativeId, prompts);
      identify({ nativeId });
      let current;
      return {
        async prompt(turn) {
          const text = prompts.map(({ prompt }) => prompt).join('; ');
          current = turn;
          prompts.push({ id: randomUUID(), prompt: turn.prompt });
          turn.mark(prompts.at(-1).id);
          sh(cwd, turn.prompt);
          if (!turn.prompt.endsWith('# hang')) turn.end({ status: 'completed', text });
        },
        cancel: async () => current.end({ status: 'aborted' }),
      };
    },
  };
}

/** A workspace, and a runtime on disk whose sessions have checkpoints and run their prompts there. `again` makes another. */
export async function withCheckpoints(setUp = ':', { adapter, folder = scratch(), ...options } = {}) {
  const cwd = join(folder, `it's a "place" $HOME`);
  mkdirSync(cwd, { recursive: true });
  sh(cwd, setUp);
  const conversations = new Map();
  const storage = {
    store: join(folder, 'agents.db'),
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
