import fc from 'fast-check';
import { filter, firstValueFrom, map, toArray } from 'rxjs';
import { expect, test, vi } from 'vitest';
import { broken, collect, faultyStore, settle, stage, typesOf } from '../../support/puppet.js';

const seqsOf = (events) => events.map((event) => event.seq);

test('each session has one gapless sequence from 1, shared by its turns', async () => {
  const { agent, start } = await stage();
  for (const session of [await start(), await start()]) {
    for (const prompt of ['One', 'Two']) {
      const turn = await session.send(prompt);
      (await agent.prompt.next()).finish();
      await turn.outcome();
    }
    await session.close();
    expect(seqsOf(await collect(session.events()))).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  }
});

const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ say: fc.string({ unit: 'binary', minLength: 1 }), id: fc.constantFrom('a', 'b') }),
  },
  fc.record({ emit: fc.constantFrom('thinking.delta', 'tool.input', 'provider.event') }),
  fc.record({ wait: fc.constantFrom(0, 30, 100) }),
  fc.record({ storeWorks: fc.boolean() }),
  fc.record({ joinAt: fc.nat() }),
  fc.constant({ nextTurn: true }),
);

test('a reader from any cursor, joining at any moment, gets each later event once and in order', async () => {
  const { store, faults } = await faultyStore();
  const { runtime, agent, start, pass, seen } = await stage({ store });
  const property = fc.asyncProperty(
    fc.array(step, { size: 'medium' }),
    fc.integer({ min: 1, max: 8 }),
    async (steps, eventBufferSize) => {
      seen.length = 0;
      const session = await start({ eventBufferSize });
      const readers = [];
      await session.send('Go');
      let work = await agent.prompt.next();
      for (const { say, id, emit, wait, storeWorks, joinAt, nextTurn } of steps) {
        if (say) work.say(say, id);
        if (emit === 'thinking.delta') work.turn.emit({ type: emit, data: { messageId: 'a', text: 'hm\0\ud800' } });
        if (emit === 'tool.input') work.turn.emit({ type: emit, data: { toolCallId: 'a', text: '{' } });
        if (emit === 'provider.event') work.turn.emit({ type: emit, data: { name: 'odd' }, raw: { odd: true } });
        if (wait !== undefined) await pass(wait);
        if (storeWorks !== undefined) faults.append = storeWorks ? undefined : broken;
        if (joinAt !== undefined) {
          const after = joinAt % (seen.at(-1).seq + 1);
          readers.push([after, collect(session.events({ after }))]);
        }
        if (nextTurn) {
          work.finish();
          await session.send('Go on');
          work = await agent.prompt.next();
        }
      }
      faults.append = undefined;
      await session.close({ force: true });
      await pass(1000);

      const durable = (events) => events.filter((event) => event.type !== 'store.failed');
      const expected = (after) => durable(seen).filter((event) => event.seq > after);
      for (const [after, events] of readers) expect(durable(await events)).toEqual(expected(after));
      const view = await runtime.viewSession(session.id);
      for (let after = 0; after <= seen.at(-1).seq; after += 3) {
        expect(await collect(view.events({ after }))).toEqual(expected(after));
      }
    },
  );
  await fc.assert(property, { seed: 20261231, numRuns: 60 });
});

test("'now' starts from the call, and a finished turn has nothing after its end", async () => {
  const { session, turn, work } = await (await stage()).running();
  work.say('old');
  const fromNow = turn.events({ after: 'now' });
  work.say('new');
  work.finish();
  const events = await collect(fromNow);
  expect(events.map((event) => event.data.text)).toEqual(['new', 'done']);
  await session.send('Next');
  expect(await collect(turn.events({ after: 'now' }))).toEqual([]);
  expect(await collect(turn.events({ after: events.at(-1).seq }))).toEqual([]);
});

test('a bad cursor and an unknown turn are typed errors', async () => {
  const session = await (await stage()).start();
  for (const after of [-1, 1.5, '3', 99]) expect(() => session.events({ after })).toThrow(/"after"/);
  await expect(firstValueFrom(session.observe({ after: 99 }))).rejects.toMatchObject({ code: 'invalid_options' });
  await expect(session.turn('nope')).rejects.toMatchObject({ code: 'not_found' });
});

test('leaving a stream, even while it waits, cancels nothing', async () => {
  const { agent, running } = await stage();
  const { turn, work } = await running();
  const events = turn.events({ after: 'now' });
  const waiting = events.next();
  await events.return();
  expect((await waiting).done).toBe(true);
  turn.observe().subscribe().unsubscribe();
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
  expect(agent.cancel.all).toEqual([]);
});

test('a reader that falls far behind catches up from the store, without `raw`', async () => {
  const { running, pass } = await stage();
  const { turn, work } = await running({ eventBufferSize: 2 });
  const events = turn.events();
  await events.next();
  const text = 'x'.repeat(100_000);
  for (let count = 0; count < 200; count++)
    work.turn.emit({ type: 'message.delta', data: { messageId: 'm', text }, raw: {} });
  work.finish();
  await pass(100);
  const rest = await collect(events);
  expect(seqsOf(rest)).toEqual(Array.from({ length: 202 }, (_, index) => index + 3));
  expect(rest[1]).not.toHaveProperty('raw');
});

test('without a store, a reader that keeps up misses nothing, and history that is gone is an error', async () => {
  const { runtime, running } = await stage({ store: false });
  const { session, turn, work } = await running({ eventBufferSize: 5 });
  const live = collect(turn.events());
  await settle();
  for (let count = 0; count < 50; count++) work.say('.');
  work.finish();
  expect(await live).toHaveLength(53);
  await expect(collect(turn.events())).rejects.toMatchObject({ code: 'history_unavailable' });
  expect(await collect(turn.events({ after: 49 }))).toHaveLength(5);
  expect((await turn.outcome()).text).toBe('done');
  expect(session.status.durability).toBe('none');
  expect(await runtime.listSessions()).toMatchObject([{ id: session.id, state: 'idle', live: true }]);
});

test('without a store, an id that can no longer be checked is refused, and generated ids still work', async () => {
  const { agent, start } = await stage({ store: false });
  const session = await start({ completedTurnCacheSize: 1 });
  for (const id of ['a', 'b', undefined]) {
    const turn = await session.send('Go', { id });
    (await agent.prompt.next()).finish();
    await turn.outcome();
  }
  await expect(session.send('Go', { id: 'a' })).rejects.toMatchObject({ code: 'history_unavailable' });
  await expect(session.turn('a')).rejects.toMatchObject({ code: 'not_found' });
});

test('the stream of a turn that has ended reads no other events from the store, and fails if they are deleted', async () => {
  const { store, real, faults } = await faultyStore();
  const { runtime, agent, start } = await stage({ store });
  const session = await start({ eventBufferSize: 1 });
  const turns = [];
  for (const prompt of ['One', 'Two', 'Three']) turns.push(await session.send(prompt, { whenBusy: 'queue' }));
  for (const turn of turns) {
    (await agent.prompt.next()).finish();
    await turn.outcome();
  }
  await session.close();
  const { id } = turns[1];
  const own = (await collect(session.events())).filter(({ turnId }) => turnId === id);
  const stored = await (await runtime.viewSession(session.id)).turn(id);
  const read = [];
  faults.events = async (...args) => {
    const page = await real.events(...args);
    read.push(...page);
    return page;
  };
  for (const turn of [turns[1], stored]) {
    expect(await collect(turn.events())).toEqual(own);
    expect(read.splice(0)).toEqual(own);
    expect(await collect(turn.events({ after: own[0].seq }))).toEqual(own.slice(1));
    expect(read.splice(0)).toEqual(own.slice(1));
  }
  await runtime.deleteSession(session.id);
  await expect(collect(stored.events())).rejects.toMatchObject({ code: 'not_found' });
});

test('a store that fails on read leaves the buffer readable and the session alive, and reports the gap', async () => {
  const { store, faults } = await faultyStore();
  const { session, turn, work } = await (await stage({ store })).running({ eventBufferSize: 3 });
  work.finish();
  await turn.outcome();
  faults.events = broken;
  expect(await collect(turn.events())).toHaveLength(3);
  await expect(collect(session.events())).rejects.toMatchObject({ code: 'store' });
  expect(session.status.state).toBe('idle');
});

test('a subscriber that throws, at the end of any pipe, harms neither the host nor other subscribers', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime, running } = await stage();
  const { turn, work } = await running();
  const explode = () => {
    throw new Error('boom');
  };
  const deltas = filter((event) => event.type === 'message.delta');
  runtime.observe().pipe(deltas).subscribe(explode);
  turn
    .observe()
    .pipe(deltas)
    .subscribe({ next: async () => explode() });
  runtime.observe().pipe(deltas, map(explode)).subscribe();
  const all = firstValueFrom(turn.observe().pipe(toArray()));
  work.say('a');
  work.finish();
  expect(typesOf(await all)).toEqual(['turn.queued', 'turn.started', 'message.delta', 'turn.completed']);
  await settle();
  expect(warn.mock.calls.map(([message]) => message)).toEqual(Array(3).fill(expect.stringContaining('boom')));
});

test('a subscriber may call back into the runtime, and others still see events in order', async () => {
  const { runtime, agent, running } = await stage();
  const { session, work } = await running();
  runtime.observe().subscribe((event) => event.type === 'turn.completed' && session.send('Next'));
  const later = [];
  runtime.observe().subscribe((event) => later.push(event.type));
  work.finish();
  await agent.prompt.next();
  expect(later).toEqual(['turn.completed', 'turn.queued']);
});
