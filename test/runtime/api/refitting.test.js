import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newStore, scratch, settle, stage } from '../../support/puppet.js';
import { spending } from '../../support/spending.js';

const capabilities = { rules: 'native', usage: 'native' };

/** A turn whose command has been held back, since a denied file appeared that the agent's own sandbox shows. */
async function heldBack(options, store) {
  const secret = join(scratch(), 'secret');
  const staged = await stage({ capabilities, store });
  staged.agent.adapter.closesIfPresent = () => [secret];
  const rules = { deny: [{ read: secret }] };
  const running = await staged.running({ permissions: 'allow-all', rules, ...options });
  writeFileSync(secret, '');
  running.work.ask();
  expect((await staged.agent.reply.next()).reply.type).toBe('deny');
  await settle();
  return { ...staged, ...running, secret };
}

test('a turn whose command was held back goes on in a new launch', async () => {
  const { agent, work, turn, seen } = await heldBack();
  work.finish();
  const next = await agent.prompt.next();
  expect(next.turn.prompt).toContain('The sandbox is up to date');
  next.finish();
  expect((await turn.outcome()).status).toBe('completed');
  expect([agent.open.all.length, seen.filter(({ type }) => type === 'session.ready').length]).toEqual([2, 2]);
});

for (const needsLaunch of [true, false]) {
  test(`it reads its budget first, ${needsLaunch ? 'after' : 'also without'} a new launch`, async () => {
    const [store, budget] = [newStore(), { id: 'night', tokens: 100 }];
    const { agent, work, turn, secret } = await heldBack({ budget }, store);
    const other = await (await stage({ capabilities, store })).running({ budget });
    other.work.turn.emit(spending(200).emit);
    await other.work.turn.beforeStep();
    if (!needsLaunch) rmSync(secret);
    work.finish();
    const first = await Promise.race([turn.outcome(), agent.prompt.next()]);
    expect([first.error?.code, agent.open.all.length]).toEqual(['budget_exceeded', needsLaunch ? 2 : 1]);
  });
}
