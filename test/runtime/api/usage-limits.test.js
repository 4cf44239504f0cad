import { ReinsError } from 'agent-reins';
import { filter, firstValueFrom, skip } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { collect, failure, firstOf, newStore, scratch, settle, typesOf } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';
import { outsider } from '../../support/stores.js';
import { nextEvent, restartable } from '../actors/support.js';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const WAIT = { onUsageLimit: 'wait' };
const limit = (details) => ({ fail: new ReinsError('usage_limit', 'The limit is reached.', details) });
const usage = (outputTokens) => ({
  emit: { type: 'usage', data: { inputTokens: 0, outputTokens, cachedInputTokens: 0 } },
});
const lifecycle = (events) => typesOf(events).filter((type) => /^(turn|session)\./.test(type));

/** A host whose agent meets a limit until `host.liftsAt`. `calls` has the minute of each prompt. */
async function limitedUntil(liftsAt, details, options) {
  const calls = [];
  const host = await scripted(() => {
    calls.push(Math.floor(host.clock.now() / MINUTE));
    return host.clock.now() < liftsAt ? limit(details) : [usage(1), 'Done.'];
  }, options);
  return { ...host, calls };
}

async function postponed(host, options = WAIT) {
  const session = await host.start(options);
  const turn = await session.send('Fix it');
  await firstOf(turn.events(), 'turn.postponed');
  await settle();
  return { session, turn };
}

test('a turn gives up its process at a limit, goes on within 15 s of the reset, and has one result', async () => {
  const host = await scripted([
    [usage(3), MAKE, limit({ resetsAt: 2 * HOUR })],
    [usage(4), '{"ok":true}'],
  ]);
  const session = await host.start({ ...WAIT, permissions: 'read-only' });
  const turn = await session.send('Fix it', { output: z.object({ ok: z.boolean() }) });
  await firstOf(session.events(), 'session.asleep');
  await host.clock.advance(2 * HOUR - 1);
  expect([host.awake(), host.agent.prompts.length]).toEqual([0, 1]);
  expect(await host.runtime.listSessions()).toMatchObject([
    { state: 'busy', postponed: { since: 0, resetsAt: 2 * HOUR } },
  ]);
  await host.clock.advance(15_000);
  expect(await turn.outcome()).toMatchObject({
    output: { ok: true },
    usage: { outputTokens: 7 },
    denied: [{ tool: 'shell' }],
  });
  expect(host.agent.prompts[1]).toMatch(/usage limit.*Fix it/s);
  expect(host.launches[1].host.resume).toBeDefined();
  expect(lifecycle(await collect(turn.events()))).toEqual(
    ['queued', 'started', 'postponed', 'resumed', 'completed'].map((step) => `turn.${step}`),
  );
  expect((await host.runtime.listSessions())[0].postponed).toBeUndefined();
});

test.each([
  ['by default', {}, { resetsAt: HOUR }],
  ['if the balance is empty', WAIT, { outOfCredit: true }],
  ['if it lifts after timeouts.limitWait', { ...WAIT, timeouts: { limitWait: HOUR } }, { resetsAt: HOUR + 1 }],
])('a limit fails the turn at once %s', async (_, options, details) => {
  const { run } = await scripted([limit(details)]);
  expect(await failure(run('Fix it', options))).toMatchObject({ code: 'usage_limit', ...details });
});

test("a turn's own option goes over its session's", async () => {
  const host = await limitedUntil(HOUR, { resetsAt: HOUR });
  const turn = await (await host.start(WAIT)).send('Fix it', { onUsageLimit: 'fail' });
  expect((await turn.outcome()).error.code).toBe('usage_limit');
});

test('the time for which the computer sleeps counts', async () => {
  const host = await limitedUntil(HOUR, { resetsAt: HOUR });
  const { turn } = await postponed(host, { ...WAIT, timeouts: { limitWait: 2 * HOUR } });
  host.clock.suspend(8 * HOUR);
  await host.clock.advance(15_000);
  expect(await turn.text()).toBe('Done.');
});

test('a waiting turn can be cancelled, keeps its usage, and lets the next one go', async () => {
  const host = await scripted([[usage(3), limit({ resetsAt: HOUR })], 'Next.']);
  const { session, turn } = await postponed(host);
  const next = await session.send('Other', { whenBusy: 'queue', onUsageLimit: 'fail' });
  expect(await turn.cancel()).toBe(true);
  expect(await turn.outcome()).toMatchObject({ status: 'cancelled', usage: { outputTokens: 3 } });
  expect(await next.text()).toBe('Next.');
});

test('a steer that is sent meanwhile reaches the agent afterwards', async () => {
  const { step, open } = gate();
  const host = await scripted([limit({ resetsAt: MINUTE }), step, 'Steered.']);
  const { turn } = await postponed(host);
  const steered = turn.steer('Use tabs');
  await host.clock.advance(2 * MINUTE);
  await steered;
  open();
  expect([await turn.text(), host.agent.prompts[2]]).toEqual(['Steered.', 'Use tabs']);
});

test('other work on the login waits too and holds no process, while another login goes on', async () => {
  const host = await limitedUntil(HOUR, { resetsAt: HOUR }, { limits: { processes: 1 } });
  const asleep = firstValueFrom(
    host.runtime.observe().pipe(
      filter(({ type }) => type === 'session.asleep'),
      skip(3),
    ),
  );
  const runs = [1, 2, 3, 4].map((n) => host.run(`Task ${n}`, WAIT));
  await asleep;
  await host.clock.advance(MINUTE);
  expect([host.calls, host.awake()]).toEqual([[0], 0]);
  await failure(host.run('Other', { auth: { apiKey: 'another-key' }, ...WAIT, timeouts: { limitWait: 1 } }));
  await host.clock.advance(HOUR);
  await Promise.all(runs);
  expect(host.calls).toEqual([0, 1, 60, 60, 60, 60]);
  expect(host.agent.prompts.filter((prompt) => /^Task \d$/.test(prompt))).toHaveLength(4);
});

test('a turn that is in line for a slot when the limit is met is not sent', async () => {
  const { step, open } = gate();
  const host = await scripted([[step, limit({ resetsAt: HOUR })]], { limits: { runningTurns: 1 } });
  const [first, second] = [await host.start(WAIT), await host.start(WAIT)];
  await firstOf((await first.send('One')).events(), 'turn.started');
  const turn = await second.send('Two');
  await settle();
  open();
  expect((await firstOf(turn.events(), 'turn.postponed')).data.started).toBe(false);
  expect(host.agent.prompts).toEqual(['One']);
});

test('a limit that another process has met is waited for, even if that one failed', async () => {
  const store = newStore();
  await failure((await limitedUntil(HOUR, { resetsAt: HOUR }, { store })).run('Fix it'));
  const host = await limitedUntil(HOUR, { resetsAt: HOUR }, { store });
  const { turn } = await postponed(host);
  await host.clock.advance(HOUR + 15_000);
  expect([await turn.text(), host.calls]).toEqual(['Done.', [60]]);
});

test('a limit with no reset time is probed by one turn, with pauses that grow', async () => {
  const host = await limitedUntil(90 * MINUTE);
  const turns = [(await postponed(host)).turn, (await postponed(host)).turn, (await postponed(host)).turn];
  await host.clock.advance(2 * HOUR);
  expect(await Promise.all(turns.map((turn) => turn.text()))).toEqual(['Done.', 'Done.', 'Done.']);
  expect(host.calls).toEqual([0, 1, 2, 4, 8, 16, 32, 62, 92, 92, 92]);
});

test('the others go on at the first answer to the probe, or take its place if it is cancelled', async () => {
  const host = await scripted([limit(), { hang: true }, [usage(1), { hang: true }], 'Third.']);
  const turns = [(await postponed(host)).turn, (await postponed(host)).turn, (await postponed(host)).turn];
  await host.clock.advance(5 * MINUTE);
  expect(host.agent.prompts).toHaveLength(2);
  await turns[0].cancel();
  expect(await turns[2].text()).toBe('Third.');
});

test('a turn fails once it has waited for timeouts.limitWait, also while another is the probe', async () => {
  const host = await scripted([limit(), limit(), { hang: true }]);
  const early = await postponed(host, { ...WAIT, timeouts: { limitWait: 90_000 } });
  await postponed(host);
  const late = await postponed(host, { ...WAIT, timeouts: { limitWait: 10 * MINUTE } });
  await host.clock.advance(11 * MINUTE);
  for (const { turn } of [early, late]) {
    expect((await turn.outcome()).error).toMatchObject({
      code: 'usage_limit',
      message: expect.stringContaining('limitWait'),
    });
  }
});

test.each(['a close', 'a kill'])('the wait outlasts %s, and the same run then gives one result', async (end) => {
  const [store, cwd] = [newStore(), scratch()];
  const run = (host) => host.run('Fix it', { id: 'job', ...WAIT });
  const first = await scripted([[usage(3), limit({ resetsAt: HOUR })]], { store, cwd });
  const asleep = nextEvent(first.runtime, 'session.asleep');
  const left = failure(run(first));
  await asleep;
  if (end === 'a close') await Promise.all([first.runtime.close(), left]);
  else await (await outsider(store))("update sessions set holder = 'dead', traces = null");

  const second = await scripted([[usage(4), 'Done.']], { store, cwd });
  expect(await second.runtime.listSessions()).toMatchObject([{ live: false, postponed: { resetsAt: HOUR } }]);
  const again = nextEvent(second.runtime, 'session.asleep');
  const result = run(second);
  await again;
  await second.clock.advance(HOUR + 15_000);
  expect(await result).toMatchObject({ turnId: 'job', usage: { outputTokens: 7 } });
  expect([second.agent.prompts, second.launches.at(-1).host.resume]).toEqual([
    [expect.stringMatching(/usage limit.*Fix it/s)],
    expect.anything(),
  ]);
});

test('a waiting turn of a session that nobody holds can be cancelled, and keeps its usage', async () => {
  const store = newStore();
  const first = await scripted([[usage(3), limit({ resetsAt: HOUR })]], { store });
  const { session, turn } = await postponed(first);
  await first.runtime.close();
  const stored = await (await (await scripted([], { store })).runtime.viewSession(session.id)).turn(turn.id);
  await stored.cancel();
  expect(await stored.outcome()).toMatchObject({ status: 'cancelled', usage: { outputTokens: 3 } });
});

test.each([
  ['time', 'timeout', () => [{ hang: true }]],
  ['repairs', 'invalid_output', () => 'No JSON again.'],
])('a turn that waits through a restart does not get its %s back', async (_, code, afterwards) => {
  const [start, { step, open }] = [restartable(), gate()];
  const first = await start([[step, 'No JSON.'], limit({ resetsAt: HOUR })]);
  const session = await first.start({ ...WAIT, timeouts: { turn: 1000 } });
  const sent = await session.send('Fix it', { output: z.object({}), repairs: 1 });
  await firstOf(sent.events(), 'turn.started');
  await first.clock.advance(700);
  open();
  await firstOf(session.events(), 'session.asleep');
  await first.runtime.close();

  const { runtime, clock, agent } = await start(afterwards);
  const turn = await (await runtime.openSession(session.id)).turn(sent.id);
  await clock.advance(2 * HOUR);
  const events = await collect(turn.events());
  const [resumed, end] = [events.find(({ type }) => type === 'turn.resumed'), events.at(-1)];
  expect([end.data.error.code, agent.prompts.length]).toEqual([code, 1]);
  expect(end.at - resumed.at).toBe(code === 'timeout' ? 300 : 0);
});

test('a turn that has waited twice has all of timeouts.turn but what it has worked', async () => {
  const resets = [HOUR, 2 * HOUR];
  const host = await scripted(() => {
    const until = new Promise((resolve) => host.clock.setTimeout(resolve, 400));
    return [{ until }, usage(1), limit({ resetsAt: resets.shift() })];
  });
  const session = await host.start({ ...WAIT, timeouts: { turn: 1000, limitWait: 1.5 * HOUR } });
  const turn = await session.send('Fix it');
  await firstOf(turn.events(), 'turn.started');
  await host.clock.advance(3 * HOUR);
  const [resumed, end] = (await collect(turn.events())).slice(-2);
  expect([resumed.type, end.at - resumed.at]).toEqual(['turn.resumed', 200]);
  expect(end.data).toMatchObject({ error: { code: 'timeout' }, usage: { outputTokens: 2 } });
});

test.each(['this', 'another'])(
  'a later limit that %s process meets, as of another model, delays nobody',
  async (who) => {
    const store = newStore();
    const other = await scripted([limit({ resetsAt: 20 * HOUR })], { store });
    const host =
      who === 'this'
        ? await scripted(limitsByPrompt, { store })
        : await limitedUntil(HOUR, { resetsAt: HOUR }, { store });
    function limitsByPrompt() {
      if (host.agent.prompts.at(-1) === 'Think hard') return limit({ resetsAt: 20 * HOUR });
      return host.clock.now() < HOUR ? limit({ resetsAt: HOUR }) : 'Done.';
    }
    const { turn } = await postponed(host);
    await failure((who === 'this' ? host : other).run('Think hard'));
    await host.clock.advance(HOUR + 15_000);
    expect((await host.runtime.listSessions()).filter((session) => session.postponed)).toEqual([]);
    expect(await turn.text()).toBe('Done.');
  },
);

test('a probe that is under way is not given up when other work meets the limit', async () => {
  const { step, open } = gate();
  const host = await scripted([limit(), [step, 'Done.'], limit()]);
  const { turn } = await postponed(host, { ...WAIT, timeouts: { limitWait: 90_000 } });
  await host.clock.advance(80_000);
  await failure(host.run('Other'));
  await host.clock.advance(30_000);
  open();
  expect(await turn.text()).toBe('Done.');
});

test('a tool call answers the probe, since some agents report usage only at the end', async () => {
  const host = await scripted([limit(), [MAKE, { hang: true }], 'Second.']);
  await postponed(host, { ...WAIT, permissions: 'allow-all' });
  await postponed(host);
  await host.clock.advance(2 * MINUTE);
  expect(host.agent.prompts).toHaveLength(3);
});

test('a process whose variables name another home has another login', async () => {
  const store = newStore();
  onTestFinished(() => vi.unstubAllEnvs());
  await failure((await limitedUntil(HOUR, { resetsAt: HOUR }, { store })).run('Fix it'));
  vi.stubEnv('SCRIPTED_CONFIG_DIR', scratch());
  const turn = await (await (await scripted(['Done.'], { store })).start(WAIT)).send('Fix it');
  for await (const { type } of turn.events()) expect(type).not.toBe('turn.postponed');
  expect(await turn.text()).toBe('Done.');
});

test.each([false, true])('a steer that was taken before the limit is quoted once (restart: %s)', async (restarts) => {
  const [store, cwd, { step, open }] = [newStore(), scratch(), gate()];
  let host = await scripted([[step, 'First.'], limit({ resetsAt: HOUR }), 'Done.'], { store, cwd });
  const session = await host.start(WAIT);
  let turn = await session.send('Fix it');
  await turn.steer('Use tabs');
  open();
  await firstOf(session.events(), 'session.asleep');
  if (restarts) {
    await host.runtime.close();
    host = await scripted(['Done.'], { store, cwd });
    turn = await (await host.runtime.openSession(session.id)).turn(turn.id);
  }
  await host.clock.advance(HOUR + 15_000);
  expect(await turn.text()).toBe('Done.');
  expect(host.agent.prompts.at(-1)).toMatch(/usage limit.*\n\nFix it\n\nUse tabs$/);
});

test.each([
  ['has used its approval asks again', [MAKE], 'deny'],
  ['has not used its approval keeps it', [], 'approve'],
])('after a limit and a restart, a continuation that %s', async (_, before, reply) => {
  const start = restartable();
  const job = { id: 'job', onInterrupted: 'continue', permissions: 'allow-reads', ...WAIT };
  const leave = async (script, type, onRequest) => {
    const { runtime, run } = await start(script);
    const reached = nextEvent(runtime, type);
    const left = failure(run('Build', { ...job, onRequest }));
    await reached;
    await Promise.all([runtime.close(), left]);
  };
  await leave([MAKE], 'request.created');
  await leave([[...before, limit({ resetsAt: HOUR })]], 'turn.postponed', () => ({ type: 'approve' }));
  const { runtime, run, clock, agent } = await start([[MAKE, 'Built.']]);
  const asleep = nextEvent(runtime, 'session.asleep');
  const result = run('Build', { ...job, onRequest: () => ({ type: 'deny' }) });
  await asleep;
  await clock.advance(HOUR + 15_000);
  expect([(await result).text, agent.replies]).toEqual(['Built.', [{ type: reply }]]);
});

test('with no store a turn waits too, is listed so, and a close ends it with its usage', async () => {
  const host = await scripted([limit({ resetsAt: HOUR }), [usage(3), limit({ resetsAt: 2 * HOUR })]], { store: false });
  const { turn } = await postponed(host);
  await host.clock.advance(HOUR + 15_000);
  expect(await host.runtime.listSessions()).toMatchObject([{ postponed: { resetsAt: 2 * HOUR } }]);
  await host.runtime.close();
  expect(await turn.outcome()).toMatchObject({ status: 'interrupted', usage: { outputTokens: 3 } });
});
