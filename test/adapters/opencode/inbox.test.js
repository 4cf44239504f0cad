import { expect, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { finish, latch, startRelayed } from './relay.js';

/** Starts a turn whose first reply stays open, and gives it with the function that lets the reply end. */
async function holding({ model }, session, ...later) {
  const { opened, open } = latch();
  model.add({ text: ['First ', opened, 'answer.'] }, ...later);
  const turn = await session.send('Go');
  await firstEvent(turn, 'message.delta');
  return [turn, open];
}

test('a steer that crosses the end of a turn follows it up if it succeeded, and never runs if it failed', async () => {
  const agent = await realAgent('opencode');
  const relay = await startRelayed(agent, { providerOptions: { maxRetries: 0 } });
  const { session, api } = relay;
  const path = `/session/${session.status.nativeId}`;
  const steerLate = async (text, ...replies) => {
    const [turn, open] = await holding(agent, session, ...replies);
    relay.cut();
    open();
    await relay.idle();
    await turn.steer(text);
    relay.mend();
    return turn;
  };

  // The stream drops again in the follow-up, so the end of the first execution comes twice.
  const rest = latch();
  const followed = await steerLate('And damsons.', { text: ['Damsons ', rest.opened, 'too.'] });
  await expect.poll(() => agent.model.requests, { timeout: 20_000 }).toHaveLength(2);
  const caughtUp = relay.answered('message?limit=10');
  relay.cut();
  relay.mend();
  await caughtUp;
  rest.open();
  expect(await finish(followed)).toMatchObject({ text: 'Damsons too.', usage: { inputTokens: 20 } });

  const step = latch();
  agent.model.add({ text: ['Looking', step.opened], ...call('no_such_tool', {}) }, { error: { kind: 'auth' } });
  const failing = await session.send('Go');
  await firstEvent(failing, 'message.delta');
  relay.cut();
  step.open();
  await relay.idle();
  await failing.steer('And bullaces.');
  relay.mend();
  const failed = await finish(failing);
  expect([failed.error.code, failed.all('warning')]).toMatchObject(['auth', [{ code: 'steer_dropped' }]]);
  expect(await api('GET', `${path}/inbox`)).toEqual([]);

  // As a plugin could, between two steps.
  const [switched, open] = await holding(agent, session, 'Other.');
  await api('POST', `${path}/model`, { model: { providerID: 'anthropic', id: 'claude-haiku-4-5' } });
  await switched.steer('More.');
  open();
  expect((await finish(switched)).all('warning')).toMatchObject([{ code: 'model_changed' }]);
  agent.model.add('Back.');
  expect((await runTurn(session)).all('warning')).toEqual([]);
  expect(JSON.stringify(agent.model.requests)).not.toContain('bullaces');
}, 90_000);

test("what follows a background command's end is its own turn, straight after an answer or in a gap", async () => {
  const agent = await realAgent('opencode');
  const { model } = agent;
  const relay = await startRelayed(agent, { permissions: 'allow-all', background: true });
  const { session, api, connection } = relay;
  const waitFor = (name) => call('shell', { command: `until [ -e ${name} ]; do sleep 0.05; done`, background: true });
  const delegate = (background) => call('subagent', { agent: 'general', description: 'Try', prompt: 'Go', background });
  const release = async (name, isReady) => {
    agent.write(`workspace/${name}`, '');
    await expect.poll(isReady, { timeout: 20_000 }).toBe(true);
  };
  const nextOwnTurn = async (events) => {
    for await (const { type, data, turnId } of events) {
      if (type === 'turn.queued' && data.origin === 'agent') return finish(await session.turn(turnId));
    }
  };

  model.add(waitFor('a'), waitFor('b'), delegate(true), delegate(false), waitFor('c'), 'From below.', 'Started.');
  const started = await runTurn(session);
  expect(started.all('tool.completed').map(({ isError }) => isError)).toEqual([false, false, true, true, false]);

  let own = nextOwnTurn(session.events({ after: 'now' }));
  const [turn, open] = await holding(agent, session, 'About a.');
  await release('a', async () => (await api('GET', `/session/${session.status.nativeId}/inbox`)).length > 0);
  open();
  expect([await turn.text(), (await own).text]).toEqual(['First answer.', 'About a.']);
  expect(connection.hasBackgroundWork()).toBe(true);

  own = nextOwnTurn(session.events({ after: 'now' }));
  const asked = model.requests.length;
  relay.cut();
  model.add(call('write', { path: 'note', content: '' }), 'About b.');
  await release('b', () => model.requests.length > asked);
  relay.mend();
  expect(await own).toMatchObject({ text: 'About b.', usage: { inputTokens: 20 } });
  expect(connection.hasBackgroundWork()).toBe(false);
}, 90_000);
