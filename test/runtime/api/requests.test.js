import { createRuntime } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import {
  collect,
  crash,
  failure,
  firstOf,
  RUN_COMMAND,
  refusal,
  settle,
  stage,
  typesOf,
} from '../../support/puppet.js';

const APPROVE = { type: 'approve' };
const QUESTIONS = {
  kind: 'question',
  questions: [
    { id: 'db', text: 'Which database?', options: [{ label: 'A' }, { label: 'B' }], multiple: false, freeText: false },
    { id: 'why', text: 'Why?', multiple: true, freeText: true },
  ],
};

async function asked(options, ask, sessionOptions) {
  const scene = await stage(options);
  const { session, turn, work } = await scene.running(sessionOptions);
  const withdraw = work.ask(ask);
  const request = (await firstOf(turn.events(), 'request.created')).data;
  return { ...scene, session, turn, work, request, withdraw };
}

test('a request is listed until a response settles it, and the agent hears "once"', async () => {
  const { runtime, agent, session, turn, request } = await asked();
  expect(request).toEqual({
    ...RUN_COMMAND,
    id: expect.any(String),
    sessionId: session.id,
    turnId: turn.id,
    status: 'pending',
  });
  expect(await runtime.listRequests()).toEqual([request]);
  expect(await runtime.listRequests({ sessionId: 'other' })).toEqual([]);

  expect((await runtime.respond(request.id, { type: 'approve', scope: 'session' })).turn.id).toBe(turn.id);
  expect(agent.reply.all.map((call) => call.reply)).toEqual([APPROVE]);
  expect(await runtime.listRequests()).toEqual([]);
  expect(await runtime.listRequests({ status: 'resolved' })).toEqual([{ ...request, status: 'resolved' }]);
});

test('a second response is refused while the first is in flight', async () => {
  const { runtime, agent, request } = await asked({ manual: ['reply'] });
  const first = runtime.respond(request.id, APPROVE);
  const delivery = await agent.reply.next();
  await expect(runtime.respond(request.id, { type: 'deny' })).rejects.toMatchObject({ code: 'already_resolved' });
  delivery.resolve();
  await first;
  expect(agent.reply.all.map((call) => call.reply)).toEqual([APPROVE]);
});

test('a settled request tells resolved from expired, in memory and from the store', async () => {
  const { runtime, session, turn, work, request } = await asked();
  await runtime.respond(request.id, APPROVE);
  work.ask();
  const [left] = await runtime.listRequests();
  work.finish();
  const codes = () =>
    Promise.all([request.id, left.id, 'nope'].map(async (id) => (await failure(runtime.respond(id, APPROVE))).code));
  expect(await codes()).toEqual(['already_resolved', 'request_expired', 'not_found']);
  await turn.outcome();
  await session.close();
  expect(await codes()).toEqual(['already_resolved', 'request_expired', 'not_found']);
});

test('each of many open requests gets its own response, as others end and new ones come', async () => {
  const { runtime, running } = await stage();
  const { work } = await running();
  const heard = {};
  const ask = (tool) =>
    work.turn.ask({ ...RUN_COMMAND, tool }, async ({ reason }) => {
      heard[tool] = reason;
    });
  const denyEvery = async (nth) => {
    await settle();
    for (const { id, tool } of (await runtime.listRequests()).filter((_, index) => index % nth === 0))
      await runtime.respond(id, { type: 'deny', reason: tool });
  };
  const tools = Array.from({ length: 60 }, (_, index) => `tool${index}`);
  for (const tool of tools.slice(0, 40)) ask(tool);
  await denyEvery(3);
  for (const tool of tools.slice(40)) ask(tool);
  await denyEvery(1);
  expect(heard).toEqual(Object.fromEntries(tools.map((tool) => [tool, tool])));
});

test('a response that the agent definitely rejects leaves the request pending', async () => {
  const { runtime, agent, request } = await asked({ manual: ['reply'] });
  const first = failure(runtime.respond(request.id, APPROVE));
  (await agent.reply.next()).reject(refusal());
  expect(await first).toMatchObject({ code: 'agent_error', uncertain: false });
  expect(await runtime.listRequests()).toEqual([request]);
  agent.held.clear();
  await runtime.respond(request.id, { type: 'deny', reason: 'No' });
  expect(agent.reply.all.at(-1).reply).toEqual({ type: 'deny', reason: 'No' });
});

test.each([
  ['times out', 'timeout', ({ pass }) => pass(30_000)],
  ['crashes', 'crashed', (_, delivery) => delivery.reject(crash())],
])('a delivery that %s is uncertain: the request expires, and the session is retired', async (_, code, happen) => {
  const scene = await asked({ manual: ['reply'] });
  const responding = failure(scene.runtime.respond(scene.request.id, APPROVE));
  await happen(scene, await scene.agent.reply.next());
  expect(await responding).toMatchObject({ code, uncertain: true });
  expect((await scene.turn.outcome()).error.code).toBe(code);
  expect(typesOf(await collect(scene.session.events())).slice(-3)).toEqual([
    'request.expired',
    'turn.failed',
    'session.retired',
  ]);
  expect(scene.agent.reply.all).toHaveLength(1);
});

test('a response that its turn outruns expires, and nothing follows the terminal event', async () => {
  const { runtime, agent, session, work, request } = await asked({ manual: ['reply'] });
  const responding = failure(runtime.respond(request.id, APPROVE));
  const delivery = await agent.reply.next();
  work.finish();
  delivery.resolve();
  expect((await responding).code).toBe('request_expired');
  await session.close();
  expect(typesOf(await collect(session.events())).slice(-3)).toEqual([
    'request.expired',
    'turn.completed',
    'session.closed',
  ]);
  expect(agent.reply.all).toHaveLength(1);
});

test('a withdrawn request expires without a reply, and the turn goes on', async () => {
  const { runtime, agent, turn, work, request, withdraw } = await asked();
  withdraw();
  withdraw();
  await expect(runtime.respond(request.id, APPROVE)).rejects.toMatchObject({ code: 'request_expired' });
  work.finish();
  expect((await firstOf(turn.events(), 'request.expired')).data).toEqual({ id: request.id, reason: 'withdrawn' });
  expect((await turn.outcome()).status).toBe('completed');
  expect(agent.reply.all).toEqual([]);
});

test('every pending request expires before the terminal event of a turn that loses its agent', async () => {
  const { turn, work } = await asked();
  work.ask(QUESTIONS);
  work.host.lost(crash());
  expect(typesOf(await collect(turn.events())).slice(-3)).toEqual([
    'request.expired',
    'request.expired',
    'turn.failed',
  ]);
});

test.each([
  [APPROVE, /question takes 'answer'/],
  [{ type: 'answer', answers: { db: 'A' } }, /"why" has no answer/],
  [{ type: 'answer', answers: { db: 'C', why: 'x' } }, /"db" takes only "A", "B"/],
  [{ type: 'answer', answers: { db: ['A', 'B'], why: 'x' } }, /"db" takes one answer/],
  [{ type: 'answer', answers: { db: 'A', why: 'x', who: 'me' } }, /no question "who"/],
  [{ type: 'approve', scope: 'forever' }, /"scope"/],
  ['yes', /expected a response/],
])('an unsuitable response is refused before it is sent: %j', async (response, message) => {
  const { runtime, agent, request } = await asked({}, QUESTIONS);
  await expect(runtime.respond(request.id, response)).rejects.toMatchObject({
    code: 'invalid_response',
    message: expect.stringMatching(message),
  });
  const answer = { type: 'answer', answers: { db: 'B', why: ['fast', 'small'] } };
  await runtime.respond(request.id, answer);
  expect(agent.reply.all.map((call) => call.reply)).toEqual([answer]);
});

test.each([
  ['throws', () => Promise.reject(new Error('no terminal'))],
  ['returns nothing', () => {}],
])('a handler that %s denies, with a warning', async (_, onRequest) => {
  const { agent, turn, work } = await asked({}, undefined, { onRequest });
  expect((await agent.reply.next()).reply.type).toBe('deny');
  await settle();
  work.finish();
  expect((await turn.outcome()).denied).toMatchObject([{ tool: 'shell', action: RUN_COMMAND.action }]);
  expect((await firstOf(turn.events(), 'warning')).data.code).toBe('request_handler');
});

test("a handler's signal aborts when the request is answered elsewhere, and its late response is dropped", async () => {
  const onRequest = (_, { signal }) =>
    new Promise((resolve) => signal.addEventListener('abort', () => resolve(APPROVE)));
  const { runtime, agent, turn, work, request } = await asked({}, undefined, { onRequest });
  await runtime.respond(request.id, { type: 'deny' });
  await settle();
  work.finish();
  expect(typesOf(await collect(turn.events())).slice(2)).toEqual([
    'request.created',
    'request.resolved',
    'turn.completed',
  ]);
  expect(agent.reply.all.map((call) => call.reply)).toEqual([{ type: 'deny' }]);
});

test('requests that nothing listens for raise one process warning', async () => {
  const { agent, cwd } = await stage();
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const runtime = await createRuntime({ adapters: [agent.adapter] });
  await (await runtime.startSession({ agent: 'puppet', cwd })).send('Go');
  const work = await agent.prompt.next();
  work.ask();
  work.ask();
  await settle();
  await runtime.close();
  expect(warn.mock.calls).toEqual([
    [expect.stringContaining('nothing is listening'), { code: 'REINS_UNHEARD_REQUEST' }],
  ]);
});

test('a request that cannot be described is denied in any mode, and a denial that may be lost retires the session', async () => {
  const { agent, running } = await stage({ manual: ['reply'] });
  const { session, turn, work } = await running({ permissions: 'allow-all' });
  work.ask(Promise.reject(new Error('No such file')));
  const first = await agent.reply.next();
  expect(first.reply).toEqual({ type: 'deny', reason: expect.stringContaining('No such file') });
  first.resolve();
  work.ask(Promise.reject(new Error('No such file')));
  (await agent.reply.next()).reject(crash());
  expect(await turn.outcome()).toMatchObject({ error: { uncertain: true }, denied: [{ tool: 'unknown' }] });
  await firstOf(session.events(), 'session.retired');
});
