import { EventEmitter, once } from 'node:events';
import { createRuntime, tool } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { amend, attempt, extension } from './support.js';

const Count = z.object({ count: z.number() });
const answer = (input) => call('reins_answer', input);

test("host tools and typed answers get the model's own values, whatever tools Pi has, and stop with their turn", async () => {
  const agent = await realAgent('pi', { files: { 'workspace/a.txt': 'loquat' } });
  const waiting = new EventEmitter();
  const tools = {
    read: tool({ description: 'Counts.', input: Count, run: ({ count }) => `counted ${count}` }),
    wait: tool({
      description: 'Waits.',
      readOnly: true,
      run: (_, { signal }) => waiting.emit('call', signal) && once(signal, 'abort'),
    }),
  };
  const runtime = await createRuntime({ tools });
  onTestFinished(() => runtime.close());
  const responses = [{ type: 'approve' }, { type: 'approve' }, { type: 'cancel' }];
  const providerOptions = { tools: ['read', 'codemode'], extensions: ['builtin:codemode'] };
  const session = await runtime.startSession(
    agent.options({ tools: ['read', 'wait'], providerOptions, onRequest: () => responses.shift() }),
  );

  expect((await attempt(agent, session, 'read', { path: 'a.txt' })).result.text).toBe('loquat');
  expect(agent.model.requests[0].tools.sort()).toEqual(['codemode', 'host_read', 'host_wait', 'read']);
  const mistyped = await attempt(agent, session, 'host_read', { count: '5' });
  expect(mistyped.result).toMatchObject({ isError: true, text: expect.stringContaining('not valid') });
  const nested = await attempt(agent, session, 'codemode', { code: 'return await tools.host_read({ count: 2 })' });
  const [outer, inner] = nested.all('request.created');
  expect(inner).toMatchObject({ tool: 'read', action: { type: 'tool' }, parentToolCallId: outer.toolCallId });
  expect(nested.result.text).toContain('counted 2');

  agent.model.add(call('host_read', { count: 3 }));
  expect((await runTurn(session)).status).toBe('cancelled');
  agent.model.add(call('host_wait', {}));
  const [[signal], turn] = await Promise.all([once(waiting, 'call'), session.send('Wait')]);
  await turn.cancel();
  expect([(await turn.outcome()).status, signal.aborted]).toEqual(['cancelled', true]);
});

test("the first turn's schema is native, and its tool stays the same through other turns and a reopening", async () => {
  const agent = await realAgent('pi');
  const session = await agent.start({ providerOptions: { tools: ['read'] } });
  // Pi would turn the first into a number, and refuses the second.
  agent.model.add(answer({ count: '5' }), answer({}), answer({ count: 7 }));
  const typed = await runTurn(session, 'Count', { output: Count });
  expect([typed.output, typed.outputSource, typed.text]).toEqual([{ count: 7 }, 'native', '{"count":7}']);
  expect(typed.events.filter(({ type }) => /^tool|warning/.test(type))).toEqual([]);
  agent.model.add(answer({}));
  const { error } = await runTurn(session, 'Count', { output: Count, repairs: 0 });
  expect(error).toMatchObject({ code: 'invalid_output', text: '{}' });
  const untyped = await attempt(agent, session, 'reins_answer', { count: 1 });
  expect([untyped.text, untyped.output, untyped.result.isError]).toEqual(['Done', undefined, true]);

  await session.close();
  const again = await agent.runtime.openSession(session.id);
  agent.model.add(answer({ count: 1 }), '["a"]', answer({ count: 2 }));
  const other = await runTurn(again, 'List', { output: { type: 'array' } });
  expect([other.output, other.outputSource]).toEqual([['a'], 'extracted']);
  expect((await runTurn(again, 'Count', { output: Count })).outputSource).toBe('native');
  expect(new Set(agent.model.requests.map(({ body }) => JSON.stringify(body.tools))).size).toBe(1);
});

test('a steer that Pi takes as it settles runs in its own turn, or not at all', async () => {
  const agent = await realAgent('pi');
  const holder = extension(agent, (pi) => {
    let hold = false;
    pi.on('input', ({ text }) => {
      hold ||= text.startsWith('Hold');
      return text === 'Mine' ? { action: 'handled' } : undefined;
    });
    pi.on('agent_settled', async (_event, { ui }) => {
      if (hold) await ui.confirm('Settle?', '');
      hold = false;
    });
  });
  const session = await agent.start({ providerOptions: { extensions: [holder] } });
  const steerLate = async (text, { response = { type: 'deny' }, ...options } = {}) => {
    const turn = await session.send('Hold', options);
    const { id } = (await firstEvent(turn, 'request.created')).data;
    await expect(turn.steer('Mine')).rejects.toThrow(/an extension took the steer/);
    await turn.steer(text);
    await agent.runtime.respond(id, response);
    return turn;
  };

  agent.model.add(answer({ count: 1 }), '{"count":2}');
  expect((await (await steerLate('Recount', { output: Count })).outcome()).output).toEqual({ count: 2 });
  agent.model.add('Plums', 'Damsons');
  const followed = await (await steerLate('/damsons')).outcome();
  expect([followed.text, followed.usage.inputTokens]).toEqual(['Damsons', 20]);
  expect(agent.model.requests.at(-1).messages.at(-1).text).toBe(' /damsons');

  agent.model.add({ error: { kind: 'auth' } }, 'Pears', 'Next');
  const failed = await steerLate('Bullaces');
  expect((await firstEvent(failed, 'warning')).data.code).toBe('steer_dropped');
  expect((await failed.outcome()).error.code).toBe('auth');
  await (await steerLate('Bullaces', { response: { type: 'cancel' } })).outcome();
  expect((await runTurn(session)).text).toBe('Next');
  expect(JSON.stringify(agent.model.requests)).not.toContain('Bullaces');
});

test("an extension's switch of model is undone unless auth is 'inherit', where it is reported", async () => {
  const agent = await realAgent('pi', { script: () => 'Done' });
  amend(agent, 'models.json', ({ providers }) => {
    providers.metered = { ...providers.scripted, apiKey: 'made-up-metered', models: [{ id: 'dear' }] };
    providers.scripted.apiKey = 'made-up-configured';
  });
  const switcher = extension(agent, (pi) =>
    pi.on(
      'input',
      async (_event, { modelRegistry }) => void (await pi.setModel(modelRegistry.find('metered', 'dear'))),
    ),
  );
  const providerOptions = { extensions: [switcher] };
  const guarded = await runTurn(await agent.start({ providerOptions }));
  expect(guarded.all('warning')).toEqual([]);
  const free = await runTurn(await agent.start({ providerOptions, auth: 'inherit' }));
  expect(free.all('warning')).toEqual([
    { code: 'model_changed', message: 'metered/dear answered in place of scripted/main.' },
  ]);
  const ran = agent.model.requests.map(({ model, body }) => [model, body.thinking?.type]);
  expect(ran).toEqual([
    ['main', 'enabled'],
    ['dear', undefined],
  ]);
  expect(await agent.runtime.listModels(agent.options())).toEqual([
    { id: 'scripted/main', label: 'main', isDefault: true },
    { id: 'scripted/other', label: 'other', isDefault: false },
  ]);
});
