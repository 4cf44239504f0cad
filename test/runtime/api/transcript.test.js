import { ReinsError, Transcript } from 'agent-reins';
import { expect, test } from 'vitest';
import { collect, failure, firstOf } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';
import { nextEvent, restartable } from '../actors/support.js';

const HOUR = 3_600_000;
const QUEUE = { whenBusy: 'queue' };

/** Each row in a few words. On the way, it checks that a snapshot from after any event continues to the same rows. */
async function linesOf(session) {
  const { rows, seq } = await session.snapshot();
  const events = [];
  for await (const event of session.events()) if (events.push(event) && event.seq >= seq) break;
  const fold = (transcript, some) => {
    for (const event of some) transcript.add(event);
    return transcript.rows;
  };
  for (const cut of events.keys()) {
    const before = fold(new Transcript(), events.slice(0, cut));
    expect(fold(new Transcript(before), events.slice(cut))).toEqual(rows);
  }
  return rows.map(({ type, text, status, origin }) => [type, text, origin, status].filter(Boolean).join(' '));
}

test('a queued prompt waits at the end, and then stands above its own answer', async () => {
  const { step, open } = gate();
  const session = await (await scripted([['A1', step, 'A2'], 'C1'])).start();
  await firstOf((await session.send('A')).events(), 'message.completed');
  const [b, c] = [await session.send('B', QUEUE), await session.send('C', QUEUE)];
  expect(await linesOf(session)).toEqual(['prompt A', 'message A1', 'prompt B waiting', 'prompt C waiting']);
  await b.cancel();
  open();
  await c.outcome();
  expect(await linesOf(session)).toEqual([
    ...['prompt A', 'message A1', 'message A2', 'end completed'],
    ...['prompt B unsent', 'end cancelled'],
    ...['prompt C', 'message C1', 'end completed'],
  ]);
});

test('after a restart it still waits, behind the turn that Reins begins, whose words are not shown as a prompt', async () => {
  const start = restartable();
  const first = await start([MAKE]);
  const session = await first.start({ id: 's', permissions: 'allow-reads' });
  const { data: request } = await firstOf((await session.send('A')).events(), 'request.created');
  await session.send('B', { ...QUEUE, id: 'b' });
  await first.runtime.close();
  const { runtime, agent } = await start(['A1', 'B1']);
  expect((await linesOf(await runtime.viewSession('s'))).slice(-2)).toEqual(['end interrupted', 'prompt B waiting']);
  await runtime.respond(request.id, { type: 'deny' });
  const view = await runtime.viewSession('s');
  await (await view.turn('b')).outcome();
  expect((await linesOf(view)).slice(-6)).toEqual([
    ...['prompt reins', 'message A1', 'end completed'],
    ...['prompt B', 'message B1', 'end completed'],
  ]);
  expect((await view.transcript()).at(-6).instructions).toBe(agent.prompts[0]);
});

test('nor are the words with which a run is taken up', async () => {
  const [start, job] = [restartable(), { id: 'job', onInterrupted: 'continue' }];
  const first = await start([{ hang: true }]);
  const started = nextEvent(first.runtime, 'turn.started');
  const cut = failure(first.run('Build', job));
  await started;
  await first.runtime.close();
  await cut;
  const { run, runtime } = await start(['Built.']);
  const { sessionId } = await run('Build', job);
  expect(await linesOf(await runtime.viewSession(sessionId))).toEqual([
    ...['prompt Build', 'end interrupted'],
    ...['prompt reins', 'message Built.', 'end completed'],
  ]);
});

test('a retirement says why, after the turns that it ended', async () => {
  const { step, open } = gate();
  const session = await (await scripted([['A1', step, { crash: true }]])).start();
  await session.send('A');
  await session.send('B', QUEUE);
  open();
  await collect(session.events());
  expect(await linesOf(session)).toEqual([
    ...['prompt A', 'message A1', 'end failed'],
    ...['prompt B unsent', 'end failed', 'retired'],
  ]);
  expect((await session.transcript()).at(-1).error.code).toBe('crashed');
});

test('retries in a row show as the latest, and a wait for a limit says when it ends', async () => {
  const retry = (attempt) => ({ emit: { type: 'retry', data: { attempt, delayMs: 500, reason: 'overloaded' } } });
  const limit = { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: HOUR }) };
  const { start, clock, runtime } = await scripted([[retry(1), retry(2), 'A1', retry(1), limit], 'A2']);
  const session = await start({ onUsageLimit: 'wait' });
  const asleep = nextEvent(runtime, 'session.asleep');
  const turn = await session.send('A');
  await asleep;
  const rows = await session.transcript();
  expect(rows).toMatchObject([{}, { attempt: 2, reason: 'overloaded' }, {}, { attempt: 1 }, { resetsAt: HOUR }]);
  expect(rows[4].endedAt).toBeUndefined();
  await clock.advance(HOUR + 15_000);
  await turn.outcome();
  expect((await linesOf(session)).slice(3)).toEqual(['retry', 'limit', 'message A2', 'end completed']);
  expect((await session.transcript())[4].endedAt).toBeGreaterThanOrEqual(HOUR);
});

test('the steers that the model never got are marked, and no others', async () => {
  const { step, open } = gate();
  const session = await (await scripted([step, ['A2', { hang: true }]])).start();
  const turn = await session.send('A');
  await turn.steer('one');
  open();
  await firstOf(turn.events(), 'message.completed');
  await turn.steer('two');
  await turn.steer('three');
  await turn.cancel();
  await turn.outcome();
  expect((await linesOf(session)).filter((line) => line.startsWith('steer'))).toEqual([
    'steer one',
    'steer two dropped',
    'steer three dropped',
  ]);
});

test('a steer that the agent took just before it died is unanswered', () => {
  const transcript = new Transcript();
  const events = [
    ['turn.queued', { prompt: 'A' }],
    ['turn.started', {}],
    ['turn.steered', { text: 'one' }],
    ['message.completed', { messageId: 'm', text: 'A1' }],
    ['turn.steered', { text: 'two' }],
    ['turn.failed', { status: 'failed', error: { code: 'crashed', uncertain: true } }],
  ];
  for (const [seq, [type, data]] of events.entries()) transcript.add({ seq, turnId: 't', type, data });
  expect(transcript.rows.filter(({ type }) => type === 'steer').map(({ status }) => status)).toEqual([
    undefined,
    'unanswered',
  ]);
});
