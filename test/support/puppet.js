import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createRuntime, openStore, ReinsError } from 'agent-reins';
import { onTestFinished } from 'vitest';
import { SimulatedClock } from 'xstate';
import { backend, repliesFromServer, storeAt } from './stores.js';

const FEATURES = ['resume', 'permissions', 'confinedReads', 'denyReason', 'questions', 'turnModel', 'systemPrompt'];

/** Records calls, and lets a test await them in order. */
function calls() {
  const all = [];
  const waiting = [];
  let taken = 0;
  return {
    all,
    add(call) {
      all.push(call);
      if (waiting.length > 0) waiting.shift()(all[taken++]);
    },
    next: () => (taken < all.length ? Promise.resolve(all[taken++]) : new Promise((resolve) => waiting.push(resolve))),
  };
}

/** An agent that a test moves by hand. Calls named in `manual` wait for the test's `resolve` or `reject`. */
export function puppet({ manual = [], kind = 'puppet', capabilities = {} } = {}) {
  const log = { open: calls(), prompt: calls(), cancel: calls(), reply: calls(), close: calls() };
  const held = new Set(manual);
  const called = (name, details) =>
    new Promise((resolve, reject) => {
      log[name].add({ ...details, resolve, reject });
      if (!held.has(name)) resolve();
    });
  const adapter = {
    kind,
    capabilities: { ...Object.fromEntries(FEATURES.map((name) => [name, 'native'])), ...capabilities },
    settingsNames: ['.puppet'],
    async open(settings, host) {
      host.identify(host.resume ?? { nativeId: `native-${log.open.all.length + 1}`, state: { home: '/home/puppet' } });
      await called('open', { settings, host });
      return {
        prompt: (turn) =>
          called('prompt', {
            turn,
            host,
            say: (text, messageId = 'm') => turn.emit({ type: 'message.delta', data: { messageId, text } }),
            ask: (ask = RUN_COMMAND) => turn.ask(ask, (reply) => called('reply', { reply })),
            finish: (text = 'done') => turn.end({ status: 'completed', text }),
          }),
        cancel: () => called('cancel'),
        close: () => called('close'),
      };
    },
  };
  return { adapter, held, ...log };
}

export const RUN_COMMAND = { kind: 'approval', tool: 'shell', action: { type: 'command', command: 'make' } };

export const refusal = () => new ReinsError('agent_error', 'The puppet refused.');
export const crash = () => new ReinsError('crashed', 'The puppet died.', { uncertain: true });

/** A folder that is removed when the test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'reins-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The place of a new store that lasts, which several runtimes can open. */
export const newStore = () => backend.server?.create() ?? join(scratch(), 'agents.db');

/** Lets everything that is ready run: promises, commits, and timers that the simulated clock has fired. */
export async function settle() {
  do {
    for (let turns = 0; turns < 4; turns++) await new Promise(setImmediate);
  } while (await repliesFromServer());
}

/** A runtime with a puppet and a simulated clock. `seen` has every event that it publishes. */
export async function stage({ manual, capabilities, ...options } = {}) {
  const agent = puppet({ manual, capabilities });
  const clock = new SimulatedClock();
  const cwd = scratch();
  const store = await storeAt(options.store);
  const runtime = await createRuntime({ adapters: [agent.adapter], clock, sealKey: 'a'.repeat(64), ...options, store });
  const seen = [];
  runtime.observe().subscribe((event) => seen.push(event));
  const pass = async (ms) => {
    await settle();
    clock.increment(ms);
    await settle();
  };
  onTestFinished(async () => {
    agent.held.clear();
    const closing = runtime.close();
    await pass(60_000);
    await closing;
  });
  const start = (extra) => runtime.startSession({ agent: 'puppet', cwd, ...extra });
  /** A session with a turn that the agent has been given. */
  const running = async (sessionOptions, turnOptions) => {
    const session = await start(sessionOptions);
    const turn = await session.send('Go', turnOptions);
    const work = await agent.prompt.next();
    await settle();
    return { session, turn, work };
  };
  return { runtime, agent, clock, cwd, seen, pass, start, running };
}

/** A real store in which any method can be replaced through `faults`, as in `faults.append = broken`. */
export async function faultyStore(location = ':memory:') {
  const real = await (backend.server ? storeAt : openStore)(location);
  onTestFinished(() => real.close());
  const faults = {};
  const store = new Proxy(real, {
    get: (_, name) => faults[name] ?? (typeof real[name] === 'function' ? real[name].bind(real) : real[name]),
  });
  return { store, real, faults };
}

export const broken = () => Promise.reject(new ReinsError('store', 'The disk is on fire.'));
export const hung = () => new Promise(() => {});

export async function collect(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

export const typesOf = (events) => events.map((event) => event.type);

export async function firstOf(stream, type) {
  for await (const event of stream) if (event.type === type) return event;
  throw new Error(`The stream ended without ${type}.`);
}

/** The error that a promise rejects with. Taking it early keeps the rejection from counting as unhandled. */
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error,
  );
