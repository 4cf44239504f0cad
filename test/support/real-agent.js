import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { expect, onTestFinished } from 'vitest';
import { agentPath } from '../agents/install.js';

/**
 * Sets up a pinned real CLI on a scripted model, for the current test. Under a throwaway root lie `home/`,
 * `workspace/` and `outside/`; `files` are written there by relative path, objects as JSON. When the test ends,
 * everything is closed and removed, and the test fails if the script ran out or the agent tried to reach any host
 * but those in `refusedHosts`. With `login`, it runs under the default `auth` on a made-up plan login.
 */
export async function realAgent(kind, { script, unknownModels, files = {}, refusedHosts = [], tools, login } = {}) {
  const executable = agentPath(kind);
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-')));
  const [home, cwd, outside] = ['home', 'workspace', 'outside'].map((name) => join(root, name));
  for (const folder of [home, cwd, outside]) mkdirSync(folder);
  const write = (path, content, mode) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === 'string' ? content : JSON.stringify(content), { mode });
    return join(root, path);
  };
  for (const [path, content] of Object.entries(files)) write(path, content);

  const model = await startScriptedModel(script, { unknownModels });
  const runtime = await createRuntime({ tools });
  onTestFinished(async () => {
    await runtime.close();
    await model.close();
    rmSync(root, { recursive: true, force: true });
    expect(model.failures).toEqual([]);
    expect(model.outsideAttempts.filter((attempt) => !refusedHosts.includes(attempt.split(' ')[1]))).toEqual([]);
  });

  const base = { ...offlineOptions(kind, { model, home, executable, login }), cwd };
  const options = (overrides = {}) => ({ ...base, ...overrides, env: { ...base.env, ...overrides.env } });
  const read = (path) => readFileSync(join(root, path), 'utf8');
  return {
    root,
    home,
    cwd,
    outside,
    model,
    runtime,
    write,
    read,
    /** Session options, with `env` merged. */
    options,
    start: (overrides) => runtime.startSession(options(overrides)),
    /** An `executable` that becomes the real CLI after noting how it was launched, and a reader of those notes. */
    spy() {
      const notes = `echo $$ > '${root}/pid'; env > '${root}/env'; echo "$@" > '${root}/args'`;
      const entries = () => [...read('env').matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]);
      return {
        executable: write('spy', `#!/bin/sh\n${notes}\nexec '${executable}' "$@"\n`, 0o755),
        launch: () => ({ pid: Number(read('pid')), env: Object.fromEntries(entries()), args: read('args') }),
      };
    },
  };
}

/** A scripted reply that calls one tool. */
export function call(name, input) {
  return { toolCalls: [{ name, input }] };
}

/** Runs a turn to its end. Gives its outcome, its `events`, and `all(type)` for the data of one type of event. */
export async function runTurn(session, prompt = 'Go', options = undefined) {
  const turn = await session.send(prompt, options);
  const events = [];
  for await (const event of turn.events()) events.push(event);
  const all = (type) => events.filter((event) => event.type === type).map((event) => event.data);
  return { ...(await turn.outcome()), events, all };
}

/** The first event of a type in a turn or a session. */
export async function firstEvent(source, type) {
  for await (const event of source.events()) if (event.type === type) return event;
  throw new Error(`The stream ended without a ${type} event.`);
}
