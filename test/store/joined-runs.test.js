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
