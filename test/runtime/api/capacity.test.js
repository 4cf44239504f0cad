import { agent as declare, ReinsError } from 'agent-reins';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { collect, failure, firstOf, typesOf } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

const echo = (prompt) => prompt;
const states = (sessions) => sessions.map(({ status }) => status.state);
const ask = async (session, prompt = 'Go') => (await session.send(prompt)).text();

test('an idle session sleeps after idleMs, and wakes with its conversation, mode and grants', async () => {
  const { clock, start, launches, awake } = await scripted(() => [MAKE, 'Built.'], { limits: { idleMs: 1000 } });
  let asked = 0;
  const session = await start({
    permissions: 'allow-edits',
    onRequest: () => ++asked && { type: 'approve', scope: 'session' },
  });
  await ask(session);
  await clock.advance(999);
  expect([session.status.state, awake()]).toEqual(['idle', 1]);
  await clock.advance(1);
  expect([session.status.state, awake()]).toEqual(['asleep', 0]);

  expect([await ask(session), asked]).toEqual(['Built.', 1]);
  expect(launches[1]).toMatchObject({
    settings: { permissions: 'allow-edits' },
    host: { resume: { nativeId: session.status.nativeId } },
  });
  await session.close();
  expect(
    typesOf(await collect(session.events()))
      .filter((type) => /^(session|turn)/.test(type))
      .join(' '),
  ).toBe(
    'session.ready turn.queued turn.started turn.completed session.asleep turn.queued session.ready turn.started turn.completed session.closed',
  );
});

test('a failed wake fails that turn unsent, and the next tries again', async () => {
  const host = await scripted(echo);
  const failures = [undefined, new ReinsError('auth', 'Logged out.')];
  const open = (...args) =>
    failures[0] ? Promise.reject(failures.shift()) : (failures.shift() ?? host.agent.open(...args));
  const { clock, start } = await scripted([], { adapter: { open } });
  const session = await start();
  await ask(session);
  await clock.advance(600_000);
  expect(await failure(ask(session))).toMatchObject({ code: 'auth', uncertain: false });
  expect(await ask(session, 'Back')).toBe('Back');
});

test('the least recently used session gives up its process', async () => {
  const { start, awake } = await scripted(echo, { limits: { processes: 2 } });
  const [a, b] = [await start(), await start()];
  await ask(b);
  await ask(a);
  const c = await start();
  expect([states([a, b, c]), awake()]).toEqual([['idle', 'asleep', 'idle'], 2]);
});

test.each([
  ['cannot resume', { capabilities: { permissions: 'native' } }],
  ['says that this conversation cannot be resumed', { open: async () => ({ resumable: false }) }],
  ['has background work', { open: async () => ({ hasBackgroundWork: () => true }) }],
])('a session whose agent %s never sleeps, and a wait for its place can be given up', async (_, adapter) => {
  const { clock, runtime, start } = await scripted([], { adapter, limits: { processes: 1, idleMs: 1000 } });
  const kept = await start();
  const abort = new AbortController();
  const waiting = failure(start({ signal: abort.signal }));
  await clock.advance(60_000);
  expect(kept.status.state).toBe('idle');
  abort.abort();
  expect([(await waiting).code, (await runtime.listSessions()).length]).toEqual(['cancelled', 1]);
  await kept.close();
  await start();
});

test('a server that a command left running keeps its session awake until it ends', async () => {
  let say;
  let shell;
  const lines = () => new Promise((resolve) => (say = resolve));
  const open = async (_, host) => {
    shell = await host.spawn({
      command: '/bin/sh',
      args: [],
      env: { PATH: process.env.PATH },
      onLine: (line) => say(line),
    });
    return {};
  };
  const { clock, start } = await scripted([], { adapter: { open }, limits: { idleMs: 1000 } });
  const session = await start();
  const run = (command) => Promise.all([lines(), shell.write(command)]);
  await run('(tail -f /dev/null > /dev/null & echo $! > pid); echo started');
  const asleep = firstOf(session.events(), 'session.asleep');
  const checks = async (count) => {
    for (let done = 0; done < count * 20 && session.status.state === 'idle'; done++) await clock.advance(1000);
  };
  await checks(5);
  expect(session.status.state).toBe('idle');
  await run('kill $(cat pid); echo killed');
  await Promise.all([
    asleep,
    (async () => {
      while (session.status.state === 'idle') await clock.advance(100);
    })(),
  ]);
});

test('turns run in the order in which they came, and one that is cancelled in line is never sent', async () => {
  const { step, open } = gate();
  const { agent, start } = await scripted((prompt) => (prompt === '0' ? step : prompt), {
    limits: { runningTurns: 1 },
  });
  const turns = [];
  for (let count = 0; count < 4; count++) turns.push(await (await start()).send(`${count}`));
  await turns[2].cancel();
  expect([(await turns[2].outcome()).status, agent.prompts]).toEqual(['cancelled', ['0']]);
  open();
  await turns[3].outcome();
  expect(agent.prompts).toEqual(['0', '1', '3']);
});

test("an agent's own limit holds up no other agent, and an unknown name in it is refused", async () => {
  const agents = { slow: declare('scripted') };
  const { run, agent, clock } = await scripted((prompt) => (prompt === 'slow' ? { hang: true } : prompt), {
    agents,
    limits: { runningTurns: 2, agents: { slow: { runningTurns: 1 } } },
  });
  for (let count = 0; count < 3; count++) run('slow', { agent: 'slow' }).catch(() => {});
  await vi.waitFor(() => expect(agent.prompts).toEqual(['slow']));
  await run('quick');
  await clock.advance(0);
  expect(agent.prompts).toEqual(['slow', 'quick']);
  await expect(scripted([], { limits: { agents: { slwo: {} } } })).rejects.toMatchObject({ code: 'unknown_agent' });
});

test('a long queue gives its process to a session that waits', async () => {
  const { step, open } = gate();
  const { agent, start, clock } = await scripted((prompt) => (prompt === 'a1' ? step : prompt), {
    limits: { processes: 1 },
  });
  const [b, a] = [await start(), await start()];
  const [, last] = [await a.send('a1'), await a.send('a2', { whenBusy: 'queue' })];
  await b.send('b');
  await clock.advance(0);
  open();
  await last.outcome();
  expect(agent.prompts).toEqual(['a1', 'b', 'a2']);
});

test('limits.sessions refuses, and counts those asleep', async () => {
  const { start, clock } = await scripted([], { limits: { sessions: 1 } });
  const first = await start();
  await clock.advance(600_000);
  await expect(start()).rejects.toMatchObject({
    code: 'session_limit',
    message: expect.stringContaining('limits.sessions'),
  });
  await first.close();
  await start();
});

test.each(['processes', 'runningTurns'])(
  'a forgotten request is parked only after idleMs, and only when its place in %s is needed',
  async (limit) => {
    const { runtime, clock, start, run } = await scripted(
      (prompt) => (prompt === 'other' ? 'Other.' : [MAKE, 'Built.']),
      { limits: { [limit]: 1, idleMs: 1000 } },
    );
    const session = await start();
    const turn = await session.send('Build');
    const { data } = await firstOf(turn.events(), 'request.created');
    await clock.advance(60_000);
    expect(session.status.state).toBe('busy');

    await run('other');
    expect([(await turn.outcome()).status, await runtime.listRequests()]).toEqual([
      'interrupted',
      [{ ...data, status: 'parked' }],
    ]);
    expect(await (await runtime.respond(data.id, { type: 'approve' })).turn.text()).toBe('Built.');

    const fresh = await session.send('Build');
    await firstOf(fresh.events(), 'request.created');
    const waiting = run('other');
    await clock.advance(999);
    expect(session.status.state).toBe('busy');
    await clock.advance(1);
    await waiting;
  },
);

test('whatever the mix of work, the limits hold and every turn ends', () =>
  fc.assert(
    fc.asyncProperty(
      fc.record({ processes: fc.integer({ min: 1, max: 3 }), runningTurns: fc.integer({ min: 1, max: 3 }) }),
      fc.array(fc.tuple(fc.nat(4), fc.constantFrom('send', 'send', 'cancel', 'fail', 'pause')), { maxLength: 25 }),
      async (limits, moves) => {
        const host = await scripted(
          (prompt) => (prompt === 'fail' ? { fail: 'overloaded' } : { until: new Promise(setImmediate) }),
          {
            agents: { one: declare('scripted') },
            limits: { ...limits, agents: { one: { processes: 1 } } },
          },
        );
        const running = new Set();
        const most = { processes: 0, runningTurns: 0 };
        host.runtime.observe().subscribe(({ type, turnId }) => {
          if (type === 'turn.started') running.add(turnId);
          else if (/^turn\.(completed|failed|cancelled)/.test(type)) running.delete(turnId);
          most.processes = Math.max(most.processes, host.awake());
          most.runningTurns = Math.max(most.runningTurns, running.size);
        });
        const sessions = await Promise.all(
          [0, 1, 2, 3, 4].map((index) => host.start(index < 2 ? { agent: 'one' } : {})),
        );
        const turns = [];
        for (const [index, move] of moves) {
          if (move === 'pause') await host.clock.advance(0);
          else turns.push(await sessions[index].send(move, { whenBusy: 'queue' }));
          if (move === 'cancel') await turns.at(-1).cancel();
        }
        await Promise.all(turns.map((turn) => turn.outcome()));
        await host.runtime.close();
        expect(most.processes).toBeLessThanOrEqual(limits.processes);
        expect(most.runningTurns).toBeLessThanOrEqual(limits.runningTurns);
      },
    ),
    { seed: 6, numRuns: 40 },
  ));

test('one waiter parks one request, and a response whose agent cannot be woken can be given again', async () => {
  const script = (prompt) => (prompt === 'other' ? 'Other.' : [MAKE, 'Built.']);
  const inner = await scripted(script);
  let broken = false;
  const open = (...args) =>
    broken ? Promise.reject(new ReinsError('auth', 'Logged out.')) : inner.agent.open(...args);
  const { runtime, clock, start, run } = await scripted([], {
    adapter: { open },
    limits: { processes: 2, idleMs: 1000 },
  });
  for (const session of [await start(), await start()])
    await firstOf((await session.send('Build')).events(), 'request.created');
  await clock.advance(1000);
  await run('other');
  const [parked, ...others] = await runtime.listRequests();
  expect([parked, ...others].map(({ status }) => status)).toEqual(['parked', 'pending']);

  broken = true;
  expect((await (await runtime.respond(parked.id, { type: 'approve' })).turn.outcome()).error.code).toBe('auth');
  broken = false;
  expect(await (await runtime.respond(parked.id, { type: 'approve' })).turn.text()).toBe('Built.');
});

test("a listing's wait for a process ends with its signal or its runtime", async () => {
  const { runtime, start, clock, launches } = await scripted([{ hang: true }], { limits: { processes: 1 } });
  await (await start()).send('Go');
  const abort = new AbortController();
  const waits = [abort.signal, undefined].map((signal) => failure(runtime.listModels({ agent: 'scripted', signal })));
  await clock.advance(0);
  abort.abort();
  expect((await waits[0]).code).toBe('cancelled');
  await runtime.close();
  expect([(await waits[1]).code, launches.length]).toEqual(['runtime_closed', 1]);
});

test('a query that is given up before it begins puts no session to sleep', async () => {
  const { runtime, start, clock, launches } = await scripted(() => 'Done', { limits: { processes: 1 } });
  const session = await start();
  await (await session.send('Go')).outcome();
  await clock.advance(0);
  const query = runtime.listModels({ agent: 'scripted', signal: AbortSignal.abort() });
  expect((await failure(query)).code).toBe('cancelled');
  await clock.advance(0);
  await (await session.send('Again')).outcome();
  expect(launches).toHaveLength(1);
});
