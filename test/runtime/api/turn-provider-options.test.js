import { expect, test } from 'vitest';
import { z } from 'zod';
import { puppet, stage } from '../../support/puppet.js';

/** A stage whose agent takes `colour` for a session, and `pace` for a turn. */
async function nativeStage() {
  const agent = puppet();
  const providerOptions = z.strictObject({ colour: z.string().optional() });
  const turnOptions = z.strictObject({ pace: z.string().trim().optional() });
  return { ...(await stage({ adapters: [{ ...agent.adapter, providerOptions, turnOptions }] })), agent };
}

test("a turn's providerOptions reach the adapter parsed, and are part of its stored input", async () => {
  const { runtime, agent, start } = await nativeStage();
  const first = await start();
  const turn = await first.send('Go', { id: 'one', providerOptions: { pace: ' slow ' } });
  const work = await agent.prompt.next();
  expect(work.turn.providerOptions).toEqual({ pace: 'slow' });
  work.finish('Slowly');
  await turn.outcome();
  await first.close();

  const session = await runtime.openSession(first.id);
  expect(await (await session.send('Go', { id: 'one', providerOptions: { pace: 'slow' } })).text()).toBe('Slowly');
  for (const providerOptions of [{ pace: 'fast' }, undefined])
    await expect(session.send('Go', { id: 'one', providerOptions })).rejects.toMatchObject({ code: 'conflict' });
  await session.send('Go', { id: 'two', providerOptions: { pace: undefined } });
  expect((await agent.prompt.next()).turn.providerOptions).toBeUndefined();
  expect((await session.send('Go', { id: 'two' })).id).toBe('two');
});

test.each([
  ['has no turn options', stage],
  ['takes it only for a session', nativeStage],
])('a native option is refused by name if the adapter %s', async (_, setUp) => {
  const { start, agent } = await setUp();
  await expect((await start()).send('Go', { providerOptions: { colour: 'red' } })).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('"providerOptions.colour"'),
  });
  expect(agent.prompt.all).toEqual([]);
});

test('run gives the turn the native options that it can take, and checks them before it starts anything', async () => {
  const { runtime, agent, cwd } = await nativeStage();
  const run = (pace) =>
    runtime.run('Go', { agent: 'puppet', cwd, sessionId: 's', providerOptions: { colour: 'red', pace } });
  await expect(run(1)).rejects.toMatchObject({ code: 'invalid_options' });
  expect(agent.open.all).toEqual([]);
  for (const pace of ['slow', 'fast']) {
    const running = run(pace);
    const work = await agent.prompt.next();
    work.finish();
    await running;
    expect(work.turn.providerOptions).toEqual({ pace });
    expect(agent.open.all.at(-1).settings.providerOptions).toEqual({ colour: 'red' });
  }
});
