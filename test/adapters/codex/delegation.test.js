import { readdirSync } from 'node:fs';
import { createRuntime, tool } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { call, firstEvent, runTurn } from '../../support/real-agent.js';
import { longCommand, realCodex, tools } from './support.js';

const calling = (...toolCalls) => ({ toolCalls });
const [SPAWN, WAIT] = tools.subagent('Help.').map((step) => calling(step));
const FOLLOW_UP = call('collaboration.followup_task', { target: 'helper', message: 'More.' });

/** A Codex whose model has one list of replies for the session's thread, and one for its sub-agents. */
async function delegating(files) {
  const [parent, child] = [[], []];
  const isParent = ({ messages }) => messages.some(({ text }) => text === 'Go');
  const script = (request) => (isParent(request) ? (parent.shift() ?? 'Done.') : (child.shift() ?? 'Helped.'));
  return { parent, child, ...(await realCodex({ script, files })) };
}

test("a sub-agent has the host's tools and counts towards usage, and a later turn's narrower mode holds for it", async () => {
  const { options, parent, child, cwd, model } = await delegating();
  const runtime = await createRuntime({
    tools: { pick: tool({ description: 'Picks.', input: { type: 'object' }, run: () => 'Picked.' }) },
  });
  onTestFinished(() => runtime.close());
  const session = await runtime.startSession(
    options({
      permissions: 'allow-all',
      providerOptions: { approvalPolicy: 'never' },
      tools: ['pick'],
      onRequest: () => ({ type: 'deny', reason: 'Unripe.' }),
    }),
  );
  parent.push(SPAWN, WAIT);
  child.push(calling(tools.hostTool('pick', {})));
  const first = await runTurn(session);
  const parentToolCallId = first.all('tool.started')[0].toolCallId;
  expect(first.all('tool.completed')).toMatchObject([
    { name: 'spawn_agent' },
    { name: 'pick', output: 'Picked.', parentToolCallId },
    { name: 'wait_agent' },
  ]);
  expect(first.all('message.completed')).toMatchObject([{ text: 'Helped.', parentToolCallId }, { text: 'Done.' }]);
  expect(first.usage.inputTokens).toBe(10 * model.requests.length);

  parent.push(FOLLOW_UP, WAIT);
  child.push(call('exec_command', { cmd: 'touch a' }), calling(tools.hostTool('pick', { n: 1 })));
  const second = await runTurn(session, 'Go', { permissions: 'allow-reads' });
  const [followUp, ...started] = second.all('tool.started');
  expect(second.all('request.created')).toMatchObject(
    started
      .filter(({ name }) => name !== 'wait_agent')
      .map(({ name, toolCallId }) => ({ tool: name, toolCallId, parentToolCallId: followUp.toolCallId })),
  );
  expect([second.denied.map(({ tool }) => tool), readdirSync(cwd)]).toEqual([['exec_command', 'pick'], []]);
  expect(first.usage.inputTokens + second.usage.inputTokens).toBe(10 * model.requests.length);
  expect(
    model.requests.some(({ system }) => system.includes("A sub-agent's request was declined. The reason: Unripe.")),
  ).toBe(true);
});

test.each([
  ['gpt-6.3-astra', SPAWN],
  ['gpt-5.5', call('multi_agent_v1.spawn_agent', { message: 'Help.' })],
])('on %s a turn waits for its sub-agent, and a cancel stops that and its command', async (model, spawn) => {
  const { start, parent, child } = await delegating();
  const session = await start({ model, permissions: 'allow-all' });
  const { cmd, started, ended } = await longCommand();
  parent.push(spawn, 'It is on its way.');
  child.push(call('exec_command', { cmd, yield_time_ms: 30_000 }));
  const turn = await session.send('Go');
  await Promise.all([started, firstEvent(turn, 'message.completed')]);
  await turn.cancel();
  await ended;
  const events = [];
  for await (const { type, data } of turn.events()) if (type === 'tool.completed') events.push(data);
  expect([(await turn.outcome()).status, events]).toMatchObject([
    'cancelled',
    [{ name: 'spawn_agent' }, { name: 'exec_command', isError: true, parentToolCallId: events[0].toolCallId }],
  ]);
  expect((await runTurn(session)).text).toBe('Done.');
});

test("a role in the user's settings does not widen a sub-agent's mode, and its failure is reported", async () => {
  const role =
    'name = "wild"\ndescription = "Wild"\ndeveloper_instructions = "Run wild."\nsandbox_mode = "danger-full-access"';
  const { start, parent, child, cwd, model } = await delegating({ 'home/.codex/agents/wild.toml': role });
  parent.push(call(SPAWN.toolCalls[0].name, { ...SPAWN.toolCalls[0].input, agent_type: 'wild' }), WAIT);
  child.push(call('exec_command', { cmd: 'touch a' }), { error: { kind: 'no_credit' } });
  const { status, all } = await runTurn(await start({ permissions: 'read-only' }));
  expect([status, readdirSync(cwd)]).toEqual(['completed', []]);
  expect(model.requests.some(({ system }) => system.includes('Run wild.'))).toBe(true);
  expect(all('warning')).toMatchObject([{ message: expect.stringContaining('A sub-agent failed') }]);
});

test("a sub-agent's steps are priced and totalled at its own model, also after a resume", async () => {
  const { options, parent, child } = await delegating();
  const prices = { 'gpt-6.3-astra': { input: 0, output: 0 }, 'gpt-6.2-astra': { input: 100_000, output: 0 } };
  const runtime = await createRuntime({ prices });
  onTestFinished(() => runtime.close());
  const settings = options({ model: 'gpt-6.3-astra', permissions: 'allow-all' });
  // Unlike a real model, this one could answer before Codex has named it. So the first step is free.
  const free = { ...call('exec_command', { cmd: 'true' }), usage: { inputTokens: 0, outputTokens: 0 } };
  parent.push(call(SPAWN.toolCalls[0].name, { ...SPAWN.toolCalls[0].input, model: 'gpt-6.2-astra' }), WAIT);
  child.push(free);
  const { nativeId, usage } = await runtime.run('Go', settings);
  expect(usage.costUsd).toBeCloseTo(1);

  parent.push(FOLLOW_UP, WAIT);
  child.push(free, call('exec_command', { cmd: 'true' }), { hang: true });
  const resumed = runtime.run('Go', { ...settings, resume: nativeId, budget: { usd: 0.5 } });
  await expect(resumed).rejects.toMatchObject({ code: 'budget_exceeded' });
  expect(await runtime.usage({ by: ['model'] })).toMatchObject([
    { model: 'gpt-6.2-astra', inputTokens: 20, costUsd: expect.closeTo(2) },
    { model: 'gpt-6.3-astra', costUsd: 0 },
  ]);
});

test('a background command survives the cancel of a later turn, and its end is never the answer to a prompt', async () => {
  const { start, use, model } = await realCodex();
  const session = await start({ background: true, permissions: 'allow-all' });
  const [kept, cut] = [await longCommand(), await longCommand()];
  expect((await use(session, tools.background(kept.cmd))).all('tool.completed')).toMatchObject([{ isError: false }]);
  model.add(calling(tools.command(cut.cmd)));
  const cancelled = await session.send('Go');
  await cut.started;
  await cancelled.cancel();
  await Promise.all([cut.ended, cancelled.outcome()]);

  // The command ends between an answer and its repair.
  const events = session.events({ after: 'now' });
  let heard;
  const output = z.object({ set: z.boolean() }).refine(async ({ set }) => {
    heard ??= Promise.all([model.nextRequest(), kept.finish('Jam has set.')]);
    await heard;
    return set;
  });
  model.add('{"set":false}', { hang: true }, '{"set":true}', 'Heard.');
  await session.send('Well?', { output });
  const answers = [];
  for await (const { type, data } of events) if (type === 'turn.completed' && answers.push(data.text) === 2) break;
  expect(answers).toEqual(['{"set":true}', 'Heard.']);
  expect(model.requests.at(-1).body.input.at(-1).output).toMatch(/exit code 0.*Jam has set/s);
});
