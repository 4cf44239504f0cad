import { expect, test } from 'vitest';
import { broken, faultyStore, newStore, stage } from '../support/puppet.js';
import { outsider } from '../support/stores.js';

const TEXTS = ['plain', '\0', '\ud83d', '\ude00', '"\\', '\x01', '$&', 'é\n'];

test.each([
  ['once', (stale) => stale],
  ['again after its reply was lost', broken],
])("joined runs read back exactly from any cursor, when the turn's end is committed %s", async (_, reply) => {
  const place = newStore();
  const { store, real, faults } = await faultyStore(place);
  const { running, pass, seen } = await stage({ store });
  const { session, work } = await running();
  for (let commit = 0; commit < 30; commit++) {
    const stream = commit < 20 ? 'm' : 'n';
    work.say(TEXTS[commit % TEXTS.length], stream);
    await pass(commit % 7);
    work.say(commit === 8 ? 'long '.repeat(200) : `${commit}`, stream);
    if (commit === 12) work.turn.emit({ type: 'thinking.delta', data: { messageId: stream, text: 'Hm' } });
    if (commit === 15) work.turn.emit({ type: 'tool.input', data: { toolCallId: stream, text: '{' } });
    if (commit === 25) work.turn.emit({ type: 'warning', data: { code: 'odd', message: 'Odd' } });
    await pass(100);
  }
  const query = await outsider(place);
  const rows = async () => (await query("select seq from events where type = 'message.delta'")).length;
  const before = await rows();

  faults.append = (writes) => {
    delete faults.append;
    return real.append(writes).then(reply);
  };
  work.finish();
  await pass(1000);
  await pass(1000);
  expect(await rows()).toBeLessThan(before / 2);
  const events = seen.filter(({ type }) => type !== 'store.failed');
  expect(events.at(-1).type).toBe('turn.completed');
  for (let after = 0; after <= events.at(-1).seq; after++) {
    expect(await real.events(session.id, after)).toEqual(events.filter(({ seq }) => seq > after));
  }
});

test.each([
  ['once', (stale) => stale],
  ['again after its reply was lost', broken],
])(
  'a turn with tools is packed, and reads back exactly from any cursor, when its end is committed %s',
  async (_, reply) => {
    const place = newStore();
    const { store, real, faults } = await faultyStore(place);
    const { running, pass, seen } = await stage({ store });
    const { session, work } = await running();
    const long = `Next${TEXTS.join('')}\x02\x031\x03`.repeat(1000);
    let queued;
    for (let call = 0; call < 14; call++) {
      const [toolCallId, output] = [`c${call}`, `${call}\t${TEXTS.join('')}`.repeat(100)];
      work.say(TEXTS[call % TEXTS.length], toolCallId);
      work.turn.emit({ type: 'tool.started', data: { toolCallId, name: 'read' } });
      const raw = { output, again: [output], ...(call === 3 && { image: long, copy: { long }, quoted: `"${long}` }) };
      work.turn.emit({ type: 'tool.completed', data: { toolCallId, name: 'read', output, isError: false }, raw });
      if (call === 7) queued = await session.send(long, { whenBusy: 'queue' });
      await pass(100);
    }
    const query = await outsider(place);
    const sizeOf = async (table, columns) =>
      (await query(`select ${columns} from ${table}`))
        .flatMap(Object.values)
        .reduce((sum, value) => sum + (value?.length ?? 0), 0);
    const [text, before] = [JSON.stringify(long).length, await sizeOf('events', 'data, raw, pack')];
    expect(await sizeOf('events', 'raw')).toBeLessThan(2.1 * text);
    expect(await sizeOf('turns', 'input')).toBeLessThan(100);
    expect((await real.waitingTurns(session.id)).map(({ input }) => input.prompt)).toEqual([long]);

    faults.append = (writes) => {
      delete faults.append;
      return real.append(writes).then(reply);
    };
    work.finish();
    await pass(1000);
    await pass(1000);
    expect((await sizeOf('events', 'data, raw, pack')) - text).toBeLessThan((before - text) / 10);
    expect((await real.turn(session.id, queued.id)).input.prompt).toBe(long);
    const events = seen.filter(({ type }) => type !== 'store.failed');
    expect(events.map(({ type }) => type)).toContain('turn.completed');
    for (let after = 0; after <= events.at(-1).seq; after++) {
      expect(await real.events(session.id, after)).toEqual(events.filter(({ seq }) => seq > after));
    }
  },
);

test('turns that end at once are committed a few at a time, and all are stored', async () => {
  const { store, real, faults } = await faultyStore(newStore());
  const { running } = await stage({ store });
  const started = [];
  while (started.length < 40) started.push(await running());
  const endsByCommit = [];
  faults.append = (writes) => {
    endsByCommit.push(writes.filter(({ events }) => events.some(({ type }) => type === 'turn.completed')).length);
    return real.append(writes);
  };
  for (const { work } of started) work.finish();
  await Promise.all(started.map(({ turn }) => turn.outcome()));

  expect(endsByCommit.filter(Boolean)).toEqual([16, 16, 8]);
  for (const { session } of started) expect((await real.events(session.id, 0)).at(-1).type).toBe('turn.completed');
});
