import { agent } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { firstEvent } from '../support/real-agent.js';
import { gate, MAKE } from '../support/scripted.js';
import { scriptedFleet, temporalServer, textOf } from './fleet.js';
import { eventually } from './jobs.js';

const temporal = await temporalServer();
const liveIn = async ({ runtime }) => (await runtime.listSessions()).filter(({ live }) => live);
const ASKS = { permissions: 'allow-reads' };

/** Begins a call, and resolves with its result to come once its turn has had an event of a type. */
async function until(type, call) {
  let result;
  const turn = await new Promise((onTurn, reject) => {
    result = call(onTurn);
    result.catch(reject);
  });
  return { result, turn, event: await firstEvent(turn, type) };
}

test('a run is read-only and closed afterwards, a repeat starts no agent, and the history has none of it', async () => {
  const fleet = await scriptedFleet(temporal, (prompt) =>
    prompt === 'Build' ? [MAKE, 'No.'] : '{"word":"hush-answer"}',
  );
  const worker = await fleet.worker();
  const output = z.object({ word: z.string().transform((word) => word.length) });
  const result = await fleet.run('hush-prompt', { id: 'one', output });
  expect(result).toMatchObject({ output: { word: 11 }, sessionId: 'run-one', turnId: 'one', cwd: fleet.cwd });
  expect(await fleet.runtime.listSessions()).toMatchObject([
    { state: 'closed', live: false, permissions: 'read-only' },
  ]);
  await temporal.client.workflow.getHandle(`${fleet.taskQueue}/run-one`).result();
  expect(textOf(await temporal.histories(`${fleet.taskQueue}/run-one`))).not.toMatch(/hush/);
  expect((await fleet.run('Build')).denied).toHaveLength(1);

  for (const name of ['auth', 'env', 'mcpServers', 'providerOptions', 'systemPrompt', 'executor']) {
    await expect(fleet.run('Go', { [name]: {} })).rejects.toThrow(new RegExp(`"${name}".*stored agent`));
  }
  await expect(fleet.run('Go', { agent: 'nobody' })).rejects.toMatchObject({ code: 'unknown_agent' });
  await expect(fleet.run('Go', { onTurn: 1 })).rejects.toThrow('onTurn');
  await expect(fleet.run('Go', { sessionId: 'run-one', owner: 'ann' })).rejects.toMatchObject({ code: 'conflict' });
  await expect(fleet.run('Go', { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'cancelled' });

  await worker.close();
  expect(await fleet.run('hush-prompt', { id: 'one', output })).toEqual(result);
  await expect(fleet.run('Reworded', { id: 'one', output })).rejects.toMatchObject({ code: 'conflict' });
  expect(await fleet.run('Reworded', { id: 'one', output, onConflict: 'attach' })).toEqual(result);
  expect([worker.prompts.length, fleet.prompts]).toEqual([2, []]);
});

test("requests go to the client's handler, the worker's, or the inbox, and a run's mode is its own", async () => {
  const fleet = await scriptedFleet(temporal, () => [MAKE, 'Over.']);
  const keen = agent('scripted', { ...ASKS, onRequest: () => ({ type: 'approve' }) });
  await fleet.worker({ agents: { keen } });
  const reasons = async (options) => (await fleet.run('Build', options)).denied.map(({ reason }) => reason);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const results = await Promise.all([
    reasons(ASKS),
    reasons({ ...ASKS, onRequest: () => ({ type: 'approve' }) }),
    reasons({ ...ASKS, onRequest: () => ({ type: 'nonsense' }) }),
    reasons({ agent: 'keen' }),
    reasons({ agent: 'keen', onRequest: () => ({ type: 'deny', reason: 'Mine.' }) }),
  ]);
  const containing = (words) => [expect.stringContaining(words)];
  expect(results).toEqual([containing('Nobody is present'), [], containing('could not decide'), [], ['Mine.']]);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('handler failed'), { code: 'REINS_REQUEST_HANDLER' });

  const waiting = await until('request.created', (onTurn) =>
    fleet.run('Build', { ...ASKS, whenAsked: 'wait', onTurn }),
  );
  await fleet.cluster.respond(waiting.event.data.id, { type: 'approve' });
  expect((await waiting.result).denied).toEqual([]);

  const wide = await fleet.start({ permissions: 'allow-all' });
  expect(await reasons({ sessionId: wide.id })).toHaveLength(1);
  expect(await liveIn(fleet)).toEqual([]);
  expect((await wide.run('Build')).denied).toEqual([]);
});

test('a signal cancels the turn, a suspended turn goes on and closes its session, and runs can queue', async () => {
  const { step, open } = gate();
  const fleet = await scriptedFleet(
    temporal,
    (prompt) => ({ Hang: { hang: true }, Slow: [step, 'Late.'] })[prompt] ?? prompt,
  );
  const worker = await fleet.worker();
  const [cancel, suspend] = [new AbortController(), new AbortController()];
  const hung = await until('turn.started', (onTurn) =>
    fleet.run('Hang', { id: 'hung', signal: cancel.signal, onTurn }),
  );
  await expect(fleet.run('Other', { sessionId: 'run-hung', model: 'big' })).rejects.toMatchObject({
    code: 'session_owned',
  });
  const queued = ['A', 'B'].map((prompt) => fleet.run(prompt, { sessionId: 'run-hung', whenBusy: 'queue' }));
  cancel.abort();
  await expect(hung.result).rejects.toMatchObject({ code: 'cancelled', sessionId: 'run-hung', turnId: 'hung' });
  expect((await Promise.all(queued)).map(({ text }) => text)).toEqual(['A', 'B']);

  const slow = await until('turn.started', (onTurn) =>
    fleet.run('Slow', { id: 'slow', suspend: suspend.signal, onTurn }),
  );
  suspend.abort();
  await expect(slow.result).rejects.toMatchObject({ code: 'interrupted' });
  expect(await liveIn(fleet)).toMatchObject([{ state: 'busy' }]);
  open();
  await eventually(async () => expect(await liveIn(fleet)).toEqual([]));
  expect((await fleet.run('Slow', { id: 'slow' })).text).toBe('Late.');

  const session = await fleet.start();
  const closed = await until('turn.started', (onTurn) => session.run('Hang', { onInterrupted: 'continue', onTurn }));
  await session.close({ force: true });
  await expect(closed.result).rejects.toMatchObject({ code: 'interrupted' });
  expect(worker.prompts).toEqual(['Hang', 'A', 'B', 'Slow', 'Hang']);
});

test('when its worker leaves, a run fails or continues, and a parked request is put to the client again', async () => {
  const usage = { emit: { type: 'usage', data: { inputTokens: 2, outputTokens: 0, cachedInputTokens: 0 } } };
  const fleet = await scriptedFleet(temporal, (prompt) => {
    if (prompt === 'Hang') return [usage, { hang: true }];
    return prompt.includes('Hang') ? [usage, 'Finished.'] : [MAKE, 'Built.'];
  });
  const leaving = await fleet.worker();
  const continues = { onInterrupted: 'continue' };
  const asked = [];
  const onRequest = ({ status }, { signal }) => {
    asked.push({ status, signal });
    return status === 'parked' ? { type: 'approve' } : new Promise(() => {});
  };
  const session = await fleet.start();
  const [failing, inSession, continuing, asking] = await Promise.all([
    until('usage', (onTurn) => fleet.run('Hang', { onTurn })),
    until('usage', (onTurn) => session.run('Hang', { ...continues, onTurn })),
    until('usage', (onTurn) => fleet.run('Hang', { ...continues, onTurn })),
    until('request.created', (onTurn) => fleet.run('Build', { ...continues, ...ASKS, onRequest, onTurn })),
  ]);
  await eventually(() => expect(asked).toHaveLength(1));
  await leaving.close();
  const staying = await fleet.worker();
  await expect(failing.result).rejects.toMatchObject({ code: 'interrupted', usage: { inputTokens: 2 } });
  for (const { result } of [inSession, continuing]) {
    expect(await result).toMatchObject({ text: 'Finished.', usage: { inputTokens: 4 } });
  }
  expect(await asking.result).toMatchObject({ text: 'Built.', denied: [] });
  expect(asked).toMatchObject([{ status: 'pending', signal: { aborted: true } }, { status: 'parked' }]);
  expect(staying.prompts).toHaveLength(3);
  expect(await liveIn(fleet)).toMatchObject([{ id: session.id }]);
});
