import { EventEmitter, once } from 'node:events';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { createRuntime, tool } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { httpFixture, stdioFixture } from '../../../dist/runtime/testing/conformance/mcp-fixture.js';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

const approve = () => ({ type: 'approve' });
const answer = (value) => call('StructuredOutput', value);
const Count = z.object({ count: z.number() });
const lastSaid = ({ model }) => JSON.stringify(model.requests.at(-1).messages);
const waitFor = (path) => `until [ -e '${path}' ]; do sleep 0.05; done`;

/** Starts a session that is granted one host tool, `pick`. */
async function withPick(agent, run, options) {
  const runtime = await createRuntime({ tools: { pick: tool({ description: 'Picks.', input: z.object({}), run }) } });
  onTestFinished(() => runtime.close());
  return runtime.startSession(agent.options({ tools: ['pick'], ...options }));
}

test('the first schema is native until a turn has another, and from then on the tools stay the same', async () => {
  const agent = await realAgent('claude', { script: [call('mcp__reins__pick', {}), answer({ count: 1 })] });
  const { executable, launch } = agent.spy();
  const session = await withPick(agent, () => 'Plum', { executable, onRequest: approve });
  const { nativeId } = session.status;
  const typed = await runTurn(session, 'Heron', { output: Count });
  expect(typed).toMatchObject({ output: { count: 1 }, outputSource: 'native', nativeId, usage: { inputTokens: 20 } });
  expect(typed.all('tool.completed')).toMatchObject([{ name: 'pick', output: 'Plum' }]);
  expect([typed.all('tool.started').length, typed.all('tool.input').length]).toEqual([1, 1]);

  const { pid } = launch();
  agent.model.add(...Array(5).fill(answer({ count: 'many' })), answer({ count: 2 }));
  expect((await runTurn(session, 'Go', { output: Count })).output).toEqual({ count: 2 });
  expect(lastSaid(agent)).toMatch(/does not fit the schema:\\n- \/count/);
  expect(launch().pid).toBe(pid);

  const tuple = { type: 'array', prefixItems: [{ type: 'string' }], items: false };
  agent.model.add('["a"]');
  const dropped = await runTurn(session, 'Go', { output: tuple, repairs: 0 });
  expect(dropped).toMatchObject({ output: ['a'], outputSource: 'extracted' });
  expect(lastSaid(agent)).toContain('prefixItems');
  expect(lastSaid(agent)).toContain('Heron');

  agent.model.add('{"count":3}', 'Plain');
  expect(await runTurn(session, 'Go', { output: Count })).toMatchObject({
    output: { count: 3 },
    outputSource: 'extracted',
  });
  await runTurn(session);
  expect(new Set(agent.model.requests.slice(-3).map(({ body }) => JSON.stringify(body.tools))).size).toBe(1);
});

test('a restart that fails retires the session, and never begins another conversation', async () => {
  const agent = await realAgent('claude', { script: [answer({ count: 1 })] });
  const session = await agent.start();
  await runTurn(session, 'Go', { output: Count });
  rmSync(join(agent.home, '.claude/projects'), { recursive: true });
  expect((await runTurn(session)).error).toMatchObject({ code: 'resume_failed' });
  await expect(session.send('Go')).rejects.toMatchObject({ code: 'session_retired' });
});

test("a sub-agent's host tool is attributed, outlasts the limits on MCP calls, and stops on a cancel", async () => {
  const pick = call('mcp__reins__pick', {});
  const delegate = { toolCalls: [{ id: 'parent', name: 'Agent', input: { description: 'Help', prompt: 'Pick' } }] };
  const agent = await realAgent('claude', { script: [delegate, pick, 'Picked', 'Done', pick] });
  const calls = new EventEmitter();
  // Only Claude Code's own clock can show that its limits do not apply.
  const waits = [1500, 0];
  const session = await withPick(
    agent,
    (_, { signal }) => (calls.emit('call', signal) ? once(signal, 'abort') : 'Plum'),
    {
      env: { MCP_TOOL_TIMEOUT: '1000', CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: '1000' },
      mcpServers: { near: stdioFixture('tart') },
      onRequest: () => delay(waits.shift(), approve()),
    },
  );
  const { all } = await runTurn(session);
  const [completed] = all('tool.completed');
  expect(completed).toMatchObject({ name: 'pick', output: 'Plum', parentToolCallId: 'parent' });
  expect(all('request.created')).toMatchObject([{ toolCallId: completed.toolCallId, parentToolCallId: 'parent' }]);

  const [turn, [signal]] = await Promise.all([session.send('Go'), once(calls, 'call')]);
  await turn.cancel();
  expect([(await turn.outcome()).status, signal.aborted]).toEqual(['cancelled', true]);
});

test("an MCP server gets no credential and outlives a typed turn, and trust lets in none of the user's", async () => {
  const agent = await realAgent('claude', { script: ['{"count":1}'] });
  const local = { command: 'touch', args: [join(agent.root, 'ran')] };
  agent.write('home/.claude.json', { projects: { [agent.cwd]: { mcpServers: { local } } } });
  const { command, args } = stdioFixture('tart');
  const script = `echo "$\${ANTHROPIC_API_KEY}started" >> '${agent.root}/starts'; exec "$0" "$@"`;
  const far = await httpFixture({ defer: onTestFinished }, 'sweet');
  const mcpServers = { near: { command: 'sh', args: ['-c', script, command, ...args] }, far };
  // The proxy refuses all that it is sent, so neither the model nor `far` may be reached through it.
  const session = await agent.start({ mcpServers, trustWorkspace: true, env: { NO_PROXY: '', no_proxy: '' } });
  expect(await runTurn(session, 'Go', { output: Count })).toMatchObject({
    output: { count: 1 },
    outputSource: 'extracted',
  });
  expect([agent.read('starts'), existsSync(join(agent.root, 'ran'))]).toEqual(['started\n', false]);
});

test('a steer joins the run at a tool call or else is counted with it, and goes with a cancelled request', async () => {
  const touch = call('Bash', { command: 'touch made' });
  const gate = new EventEmitter();
  const agent = await realAgent('claude', {
    script: [touch, { text: ['One', once(gate, 'open')] }, 'Two', touch, 'Next'],
  });
  const session = await agent.start();
  const steerAtRequest = async (text, type) => {
    const turn = await session.send('Go');
    const { id } = (await firstEvent(turn, 'request.created')).data;
    await turn.steer(text);
    await agent.runtime.respond(id, { type });
    return turn;
  };
  const turn = await steerAtRequest('Also damsons', 'approve');
  await firstEvent(turn, 'message.delta');
  await turn.steer('Also sloes');
  gate.emit('open');
  expect(await turn.outcome()).toMatchObject({ text: 'Two', usage: { inputTokens: 30 } });
  expect(JSON.stringify(agent.model.requests[1].body)).toContain('Also damsons');

  expect((await (await steerAtRequest('Also bullaces', 'cancel')).outcome()).status).toBe('cancelled');
  expect((await runTurn(session)).text).toBe('Next');
  expect(JSON.stringify(agent.model.requests.at(-1).body)).not.toContain('bullaces');
});

test('a fork has the last answer, counts only its own turn, and leaves no copy if it cannot start', async () => {
  const agent = await realAgent('claude', {
    script: [{ text: 'Heron', ...answer({ count: 1 }) }, answer({ count: 2 })],
  });
  const session = await agent.start();
  await runTurn(session, 'Go', { output: Count });
  const fork = await session.fork();
  expect(await runTurn(fork, 'Go', { output: Count })).toMatchObject({
    outputSource: 'native',
    usage: { inputTokens: 10 },
  });
  expect(lastSaid(agent)).toContain('Heron');
  await expect(session.fork({ executable: join(agent.root, 'none') })).rejects.toMatchObject({ code: 'not_installed' });
  const saved = readdirSync(join(agent.home, '.claude/projects'), { recursive: true });
  expect(saved.filter((name) => name.endsWith('.jsonl'))).toHaveLength(2);
});

test('with background, a sub-agent stays in its turn, and a turn of the agent asks and can be cancelled', async () => {
  const agent = await realAgent('claude');
  agent.model.add(
    call('Agent', { description: 'Help', prompt: 'Help', run_in_background: true }),
    call('Bash', { command: 'touch by-child' }),
    'Child done',
    call('Bash', { command: waitFor(join(agent.outside, 'go')), run_in_background: true }),
    'Started',
    call('Bash', { command: 'touch unprompted' }),
    'Next',
  );
  const asked = new EventEmitter();
  const onRequest = (request) => (asked.emit('request', request) ? new Promise(() => {}) : approve());
  const session = await agent.start({ background: true, onRequest, model: 'sonnet' });
  expect((await runTurn(session, 'Go', { model: 'haiku' })).text).toBe('Started');

  agent.write('outside/go', '');
  const [{ turnId }] = await once(asked, 'request');
  const own = await session.turn(turnId);
  await own.cancel();
  expect((await own.outcome()).status).toBe('cancelled');
  expect(agent.model.requests.at(-1).model).toContain('sonnet');
  expect((await runTurn(session)).text).toBe('Next');
  expect(readdirSync(agent.cwd)).toEqual(['by-child']);
});

test('a command that ends as a turn does is not taken for the answer to the prompt queued behind it', async () => {
  const agent = await realAgent('claude', {
    script: ({ messages }) => (messages.at(-1).text.includes('Well?') ? 'Prompted' : 'Unprompted'),
  });
  const gate = new EventEmitter();
  agent.model.add(call('Bash', { command: waitFor(join(agent.outside, 'go')), run_in_background: true }), {
    text: ['Started', once(gate, 'open')],
  });
  const session = await agent.start({ background: true, permissions: 'allow-all' });
  const [first, second] = [await session.send('Go'), await session.send('Well?', { whenBusy: 'queue' })];
  await firstEvent(first, 'message.delta');
  agent.write('outside/go', '');
  for await (const { data } of first.events()) if (data.name === 'system/task_notification') break;
  gate.emit('open');
  expect([await first.text(), await second.text()]).toEqual(['Started', 'Prompted']);
});
