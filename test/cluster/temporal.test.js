import { join } from 'node:path';
import { createRuntime, ReinsError } from 'agent-reins';
import { connect, startWorker } from 'agent-reins/temporal';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { firstEvent, runTurn } from '../support/real-agent.js';
import { gate, MAKE } from '../support/scripted.js';
import { failureOf, steps } from '../support/spending.js';
import { SEAL_KEY, scriptedFleet, temporalServer, textOf } from './fleet.js';

const temporal = await temporalServer({ 'limit.historyCount.suggestContinueAsNew': 60 });
const echo = (prompt) => `Re: ${prompt}`;
const activitiesOf = (events) => events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

test('a session stays on one worker, its turns run in order, and its workflow continues as new and ends with it', async () => {
  const fleet = await scriptedFleet(temporal, echo);
  const workers = [await fleet.worker(), await fleet.worker()];
  const session = await fleet.start();
  const prompts = Array.from({ length: 15 }, (_, index) => `Task ${index}`);
  const turns = await Promise.all(prompts.map((prompt) => session.send(prompt, { whenBusy: 'queue' })));
  expect(await Promise.all(turns.map((turn) => turn.text()))).toEqual(prompts.map(echo));
  expect(await (await session.send('Task 0', { id: turns[0].id })).text()).toBe('Re: Task 0');
  expect(workers.map((worker) => worker.prompts).sort()).toEqual([[], prompts]);
  expect(fleet.prompts).toEqual([]);

  const workflowId = `${fleet.taskQueue}/${session.id}`;
  const turnActivities = async () =>
    activitiesOf((await temporal.histories(workflowId)).flat()).filter(
      ({ activityType }) => activityType.name === 'reinsTurn',
    );
  await eventually(async () => expect((await turnActivities()).length).toBeGreaterThanOrEqual(15));
  await session.close();
  await temporal.client.workflow.getHandle(workflowId).result();
  const scheduled = await turnActivities();
  expect(
    new Set(scheduled.map(({ taskQueue, retryPolicy }) => `${retryPolicy.maximumAttempts} ${taskQueue.name}`)).size,
  ).toBe(1);
  expect(scheduled[0].retryPolicy.maximumAttempts).toBe(1);
  expect((await temporal.histories(workflowId)).length).toBeGreaterThan(1);
  expect(await fleet.runtime.listSessions()).toMatchObject([{ state: 'closed', live: false }]);
  expect(await (await session.send('Again')).text()).toBe('Re: Again');
});

test('a session and a run share a budget on the workers, and a client raises it', async () => {
  const fleet = await scriptedFleet(temporal, () => steps(4));
  await fleet.worker();
  const options = { permissions: 'allow-all', budget: { id: 'night', tokens: 250 } };
  const session = await fleet.start(options);
  expect((await runTurn(session)).error.code).toBe('budget_exceeded');
  await fleet.runtime.budgets.raise('night', { tokens: 450 });
  const error = await failureOf(fleet.run('Go', options));
  expect(error).toMatchObject({ code: 'budget_exceeded', usage: { outputTokens: 200 } });
});

test('the history holds no prompt, delta, answer, response or secret, and a prompt may pass its size limit', async () => {
  const fleet = await scriptedFleet(temporal, [
    [{ text: ['hush-', 'delta'] }, { question: 'hush-question' }, '{"word":"hush-answer"}'],
  ]);
  const worker = await fleet.worker();
  const secrets = {
    auth: { apiKey: 'hush-key' },
    env: { TOKEN: 'hush-env' },
    mcpServers: { docs: { command: 'hush-mcp' } },
    providerOptions: { native: 'hush-native' },
    seed: { '.netrc': 'hush-seed' },
    systemPrompt: 'hush-system',
  };
  for (const [name, value] of Object.entries({
    ...secrets,
    executor: { type: 'ssh', host: 'hush-host' },
    onRequest() {},
  })) {
    await expect(fleet.start({ id: 'private', [name]: value })).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringMatching(`"${name}".*stored agent`),
    });
  }
  await fleet.runtime.agents.save({ name: 'vault', kind: 'scripted', ...secrets });
  const session = await fleet.start({ id: 'private', agent: 'vault', threadId: 'plain-label' });
  const prompt = `hush-prompt ${'x'.repeat(3 << 20)}`;
  const output = z.object({ word: z.string().transform((word) => word.length) });
  const turn = await session.send(prompt, { id: 'plain-turn', output, metadata: { note: 'hush-metadata' } });
  const { data: request } = await firstEvent(turn, 'request.created');
  await fleet.cluster.respond(request.id, { type: 'answer', answers: { [request.questions[0].id]: 'hush-response' } });
  expect(await turn.outcome()).toMatchObject({ status: 'completed', output: { word: 11 } });
  expect(worker.prompts[0].startsWith(prompt)).toBe(true);
  await session.close();

  const workflowId = `${fleet.taskQueue}/private`;
  await temporal.client.workflow.getHandle(workflowId).result();
  const history = textOf(await temporal.histories(workflowId));
  for (const word of ['plain-label', 'plain-turn', '"completed"']) expect(history).toContain(word);
  expect(history).not.toMatch(/hush/);
  expect(history.length).toBeLessThan(30_000);
});

test('a draining worker ends its running turn, and its queued turn moves on although nobody waits for it', async () => {
  const { step, open } = gate();
  const fleet = await scriptedFleet(temporal, (prompt) => (prompt === 'First' ? ['Working', step] : 'Done'));
  const leaving = await fleet.worker({ drainMs: 50_000 });
  const session = await fleet.start();
  const first = await session.send('First');
  const second = await session.send('Second', { whenBusy: 'queue' });
  const staying = await fleet.worker();
  const closed = leaving.close();
  const other = await fleet.start();
  await runTurn(other, 'Other');
  open();
  await closed;
  await eventually(() => expect(staying.prompts).toEqual(['Other', 'Second']));
  expect(leaving.prompts).toEqual(['First']);
  expect([(await first.outcome()).status, (await second.outcome()).status]).toEqual(['completed', 'completed']);
});

test('past its time a drain parks a request, and the response continues it on another worker', async () => {
  const fleet = await scriptedFleet(temporal, () => [MAKE, 'Built']);
  const leaving = await fleet.worker();
  const turn = await (await fleet.start()).send('Build');
  const { data: request } = await firstEvent(turn, 'request.created');
  await leaving.close();
  expect((await turn.outcome()).status).toBe('interrupted');
  const staying = await fleet.worker();
  const { turn: continued } = await fleet.cluster.respond(request.id, { type: 'approve' });
  expect(await continued.text()).toBe('Built');
  expect([leaving.prompts, staying.prompts, fleet.prompts]).toEqual([
    ['Build'],
    [expect.stringContaining('approved')],
    [],
  ]);
});

test("a worker's refusals reach the client as they are, and a retired session waits for openSession", async () => {
  const fleet = await scriptedFleet(temporal, [{ crash: true }, 'Back']);
  await fleet.worker();
  await expect(fleet.start({ agent: 'nobody' })).rejects.toMatchObject({ name: 'ReinsError', code: 'unknown_agent' });
  await expect(fleet.start({ permissions: 'all' })).rejects.toMatchObject({ code: 'invalid_options' });
  await expect(fleet.start({ metadata: { big: 'x'.repeat(1 << 20) } })).rejects.toThrow('256 KiB');
  await expect(fleet.cluster.session('none')).rejects.toMatchObject({ code: 'not_found' });
  const session = await fleet.start({ id: 'one' });
  await expect(fleet.start({ id: 'one' })).rejects.toMatchObject({ code: 'conflict' });
  expect((await runTurn(session)).error.code).toBe('crashed');
  await firstEvent(session, 'session.retired');
  await expect(session.send('Again')).rejects.toMatchObject({ code: 'session_retired' });
  expect((await runTurn(await fleet.cluster.openSession('one'))).text).toBe('Back');
});

test('rules reach the worker, and are never dropped by an opening that comes too late', async () => {
  const fleet = await scriptedFleet(temporal, [{ tool: 'shell', action: { type: 'command', command: 'rm x' } }]);
  await fleet.worker();
  const session = await fleet.start({ permissions: 'allow-all', rules: { deny: ['rm *'] } });
  expect((await runTurn(session)).denied).toMatchObject([{ rule: 'rm *' }]);
  const opening = fleet.cluster.openSession(session.id, { rules: { deny: ['cp *'] } });
  await expect(opening).rejects.toMatchObject({ code: 'conflict' });
});

test('a worker that is full leaves a session to one that is not', async () => {
  const fleet = await scriptedFleet(temporal, echo);
  const small = await fleet.worker({ limits: { sessions: 1 } });
  await fleet.start();
  const large = await fleet.worker();
  for (const prompt of ['A', 'B', 'C']) await runTurn(await fleet.start(), prompt);
  expect([small.prompts, large.prompts]).toEqual([[], ['A', 'B', 'C']]);
});

test.each([connect, startWorker])(
  '%o refuses a private store, a wrong option and a missing namespace',
  async (begin) => {
    const { runtime } = await scriptedFleet(temporal, echo);
    const { address } = temporal;
    const inMemory = await createRuntime();
    await expect(begin(inMemory, { address })).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringContaining('"store"'),
    });
    await inMemory.close();
    await expect(begin(runtime, { adress: address })).rejects.toThrow('adress');
    await expect(begin(runtime, { address, namespace: 'absent' })).rejects.toMatchObject({
      code: 'temporal',
      message: expect.stringContaining('absent is not found'),
    });
  },
);

test('a run that waits for a usage limit goes on at another worker once its own has left', async () => {
  let hasMet = false;
  const fleet = await scriptedFleet(temporal, () => {
    if (hasMet) return 'Done.';
    hasMet = true;
    return { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: Date.now() + 500 }) };
  });
  const first = await fleet.worker();
  const left = new Promise((resolve) => {
    first.runtime.observe().subscribe(({ type }) => type === 'turn.postponed' && resolve(first.close()));
  });
  const result = fleet.run('Fix it', { onUsageLimit: 'wait' });
  await left;
  const second = await fleet.worker();
  expect([(await result).text, second.prompts]).toEqual(['Done.', [expect.stringMatching(/usage limit.*Fix it/s)]]);
});

test("a client's runtime has a worker continue a parked request of the fleet, and continues its own sessions itself", async () => {
  const fleet = await scriptedFleet(temporal, (prompt) => (prompt === 'Build' ? MAKE : 'Built.'));
  const { runtime, cwd } = fleet;
  const park = async (session, stop) => {
    const { data } = await firstEvent(await session.send('Build'), 'request.created');
    await stop();
    return data.id;
  };
  const answer = async (id) => (await (await runtime.respond(id, { type: 'deny' })).turn.outcome()).text;
  const first = await fleet.worker();
  const parked = await park(await fleet.start(), first.close);
  const second = await fleet.worker();
  expect(await answer(parked)).toBe('Built.');
  expect([fleet.prompts.length, second.prompts.length]).toEqual([0, 1]);

  const earlier = await createRuntime({ store: join(cwd, 'agents.db'), sealKey: SEAL_KEY, adapters: [fleet.agent] });
  const own = await park(await earlier.startSession({ agent: 'scripted', cwd }), () => earlier.close());
  expect(await answer(own)).toBe('Built.');
  expect([fleet.prompts.length, second.prompts.length]).toEqual([2, 1]);
});
