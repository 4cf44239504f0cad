import { setTimeout as nextTimer } from 'node:timers/promises';
import { createInspector } from '@statelyai/inspect';
import { filterInspector, ReinsError } from 'agent-reins';
import { fromAsk, fromSession, fromTurn, startWorkflow } from 'agent-reins/actors';
import { watchMachines } from 'agent-reins/http';
import { openInspector } from 'agent-reins/inspect';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { assign, createActor, fromPromise, sendTo, setup, spawnChild, toPromise } from 'xstate';
import { scripted } from '../../support/scripted.js';
import { oneStep, restartable } from '../actors/support.js';
import { collectTexts, pathsIn, view } from './support.js';

const PLACES = ['input', 'context', 'prompt', 'answer', 'command', 'queued', 'failure', 'title', 'reason', 'thrown'];
const IN_DEFINITION = ['static', 'meta', 'output', 'guard', 'params'];
const SECRETS = {
  auth: { apiKey: 'secret-auth' },
  env: { TOKEN: 'secret-env' },
  providerOptions: { header: 'secret-option' },
};
const MCP = { mcpServers: { docs: { url: 'http://127.0.0.1:1/', headers: { token: 'secret-mcp' } } } };

/** A machine with each of our actors, and `data-…` in every place that can hold a user's data. */
function jobOn(runtime, defaults) {
  const own = fromPromise(() => Promise.reject(new Error('data-thrown')));
  return setup({
    actors: { turn: fromTurn(runtime, defaults), session: fromSession(runtime, defaults), ask: fromAsk(runtime), own },
    actions: { note: () => {} },
    guards: { fits: () => true },
  }).createMachine({
    id: 'job',
    context: { note: 'data-context', settings: SECRETS },
    entry: spawnChild('own', { id: 'helper', input: { note: 'data-static', ...MCP } }),
    on: { 'xstate.error.actor.helper': {} },
    initial: 'planning',
    output: 'data-output',
    states: {
      planning: {
        meta: 'data-meta',
        entry: { type: 'note', params: 'data-params' },
        invoke: {
          id: 'plan',
          src: 'turn',
          input: { prompt: 'data-prompt', sessionId: 'a', permissions: 'allow-reads', ...SECRETS },
          onSnapshot: { actions: 'note' },
          onDone: {
            guard: { type: 'fits', params: 'data-guard' },
            target: 'pairing',
            actions: assign({ plan: ({ event }) => event.output.text }),
          },
        },
        on: {
          'agent.request': {
            actions: sendTo('plan', ({ event }) => ({
              type: 'respond',
              requestId: event.request.id,
              response: { type: 'deny', reason: 'data-reason' },
            })),
          },
        },
      },
      pairing: {
        invoke: {
          id: 'pair',
          src: 'session',
          input: ({ context }) => ({ id: 'b', ...context.settings }),
          onDone: 'asking',
        },
        entry: sendTo('pair', { type: 'send', prompt: 'data-queued' }),
        on: { 'agent.turn.error': { actions: sendTo('pair', { type: 'close' }) } },
      },
      asking: {
        invoke: {
          id: 'confirm',
          src: 'ask',
          input: { title: 'data-title' },
          onDone: 'over',
          onSnapshot: {
            actions: ({ event }) =>
              event.snapshot.context.requests.map(({ id }) => runtime.respond(id, { type: 'approve' })),
          },
        },
      },
      over: { type: 'final' },
    },
  });
}

const input = { task: 'data-input', ...MCP };
const asWorkflow = (runtime, machine) => startWorkflow(runtime, machine, { id: 'job', input });
const asActor = (_, machine, inspect) => createActor(machine, { input, inspect }).start();

async function runJob(start, inspect) {
  const asks = { tool: 'shell', action: { type: 'command', command: 'data-command' } };
  const script = [[asks, 'data-answer'], { fail: new ReinsError('model', 'data-failure') }];
  const { runtime, cwd } = await scripted(script, { inspect });
  const actor = await start(runtime, jobOn(runtime, { agent: 'scripted', cwd }), inspect);
  expect(await toPromise(actor)).toBe('data-output');
  await runtime.close();
}

/** What a viewer of the relay gets. */
async function relayed(work, options) {
  const inspector = await openInspector({ browser: false, ...options });
  onTestFinished(inspector.close);
  const viewer = await view(inspector.url);
  await work(inspector.inspect);
  await inspector.close();
  return viewer.all;
}

/** What Stately's client sends with no relay. */
async function sent(work) {
  const messages = [];
  await work(createInspector({ send: (message) => messages.push(JSON.parse(JSON.stringify(message))) }).inspect);
  await nextTimer(0);
  return messages;
}

const canariesIn = (value) => [...new Set(JSON.stringify(value).match(/(data|secret)-\w+/g))].sort();

function expectOneTree(messages) {
  const paths = pathsIn(messages);
  expect(paths).toEqual(
    expect.arrayContaining([
      'job/plan/session:a/turn/request.a',
      'job/plan/journal:a',
      'job/pair/session:b/turn',
      'job/confirm',
    ]),
  );
  expect(paths.filter((path) => !path.includes('/'))).toEqual(['job']);
  expect([...new Set(messages.map(({ rootId }) => rootId))]).toEqual([messages[0].sessionId]);
}

describe.each([
  ['a workflow', asWorkflow],
  ['a plain actor', asActor],
])('%s', (_, start) => {
  test("is one tree on the relay's socket, with its states and none of its data", async () => {
    const messages = await relayed((inspect) => runJob(start, inspect));
    expectOneTree(messages);
    expect(canariesIn(messages)).toEqual([]);
    const [{ definition, sessionId }] = messages;
    expect(JSON.parse(definition).states.planning.invoke[0].onDone.target).toBe('pairing');
    const own = messages.filter((message) => message.sessionId === sessionId);
    expect(own.map(({ snapshot }) => snapshot?.value)).toEqual(expect.arrayContaining(['planning', 'pairing', 'over']));
    expect(own.map(({ event }) => event)).toContainEqual({ type: 'agent.turn.error', error: { code: 'model' } });
    const session = messages.find(({ name }) => name === 'session:a');
    expect(session.snapshot.context).toHaveProperty('timeouts');
  });

  test('shows its data when asked to, and still no secret', async () => {
    const messages = await relayed((inspect) => runJob(start, inspect), { payloads: true });
    expectOneTree(messages);
    expect(canariesIn(messages)).toEqual([...PLACES, ...IN_DEFINITION].map((place) => `data-${place}`).sort());
  });

  test("is one tree for Stately's client without the relay", async () => {
    expectOneTree(await sent((inspect) => runJob(start, inspect)));
  });
});

test("nothing that a runtime's inspector can reach from a workflow's events holds its data", async () => {
  const texts = new Set();
  await runJob(asWorkflow, (event) => collectTexts(event, texts));
  expect(texts).toContain('xstate.done.actor.plan');
  expect(canariesIn([...texts])).toEqual([]);
});

test('the strictest of several filters holds, and the tree survives them', async () => {
  const behind = (inspect) => filterInspector((event) => inspect.next(event), { payloads: true });
  const messages = await relayed((inspect) => runJob(asWorkflow, behind(inspect)));
  expectOneTree(messages);
  expect(canariesIn(messages)).toEqual([]);
});

test("a workflow's own inspector gets its data but no secret, and each event once if the runtime has it too", async () => {
  const startWith = (inspect) => (runtime, machine) => startWorkflow(runtime, machine, { id: 'job', input, inspect });
  const alone = canariesIn(await sent((inspect) => runJob(startWith(inspect))));
  expect(alone).toContain('data-context');
  expect(alone.join()).not.toContain('secret');
  expectOneTree(await sent((inspect) => runJob(startWith(inspect), inspect)));
});

test('a session stays a root for an inspector that does not watch the machine above it', async () => {
  const messages = await sent((inspect) => runJob((runtime, machine) => asActor(runtime, machine), inspect));
  expect(pathsIn(messages)).toContain('session:a/turn');
});

test('turns that share a session each have it beneath them, and a later run of it has no parent', async () => {
  const messages = await sent(async (inspect) => {
    const { runtime, cwd, run } = await scripted(() => 'Hi', { inspect });
    const step = oneStep(fromTurn(runtime, { agent: 'scripted', cwd, sessionId: 's' }), { prompt: 'Go' });
    await Promise.all(['one', 'two'].map((id) => toPromise(createActor(step, { id, inspect }).start())));
    await run('Go', { sessionId: 's' });
  });
  const sessions = pathsIn(messages).filter((path) => path.endsWith('session:s'));
  expect(sessions).toEqual(['one/step/session:s', 'two/step/session:s', 'session:s']);
});

test('a restored workflow is announced once, though its first fit failed', async () => {
  const open = restartable();
  const waitingIn = (state) => setup({}).createMachine({ id: 'job', initial: state, states: { [state]: {} } });
  const first = await open();
  await startWorkflow(first.runtime, waitingIn('old'), { id: 'job' });
  await first.runtime.close();
  const messages = await sent(async (inspect) => {
    const migrate = (stored) => ({ ...stored, value: 'new' });
    await startWorkflow((await open([], { inspect })).runtime, waitingIn('new'), { id: 'job', migrate });
  });
  expect(pathsIn(messages)).toEqual(['job']);
});

test('payloads that JSON cannot hold break neither the machine nor the relay', async () => {
  class Client {
    password = 'secret-client';
  }
  const loop = { big: 1n, client: new Client(), map: new Map([['env', 'secret-map']]) };
  Object.assign(loop, { loop, odd: { toJSON: () => expect.unreachable() } });
  const machine = setup({}).createMachine({ context: loop });
  const [{ snapshot }] = await relayed((inspect) => createActor(machine, { inspect }).start(), { payloads: true });
  expect(snapshot.context).toEqual({ big: '1', client: '[Client]', map: {}, loop: '[…]', odd: '[unreadable]' });
});

test("an inspector that throws harms no workflow, be it the runtime's or the workflow's own", async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const broken = (name) => () => expect.unreachable(name);
  const start = (runtime, machine) => startWorkflow(runtime, machine, { id: 'job', inspect: broken('Own.') });
  await runJob(start, broken('Shared.'));
  for (const name of ['Own.', 'Shared.'])
    expect(warn).toHaveBeenCalledWith(expect.stringContaining(name), { code: 'REINS_SUBSCRIBER' });
});

test("the console's watch follows a session beneath a workflow", async () => {
  const watch = watchMachines();
  await runJob(asWorkflow, watch.inspect);
  expect(watch.of('a').actors.map(({ machine }) => machine)).toEqual(
    expect.arrayContaining(['session', 'turn', 'journal']),
  );
});

test('a wrong filter option is refused by name', async () => {
  expect(() => filterInspector(() => {}, { payload: true })).toThrow('payload');
  await expect(openInspector({ browser: false, payloads: 'no' })).rejects.toThrow('payloads');
});
