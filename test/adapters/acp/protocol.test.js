import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { firstEvent, runTurn } from '../../support/real-agent.js';
import { PICK, refusal, standIn } from './support.js';

const names = (turn) => turn.all('provider.event').map(({ name }) => name);

async function allEvents(session) {
  await session.close();
  const events = [];
  for await (const event of session.events()) events.push(event);
  return events;
}

test('what trails the reply joins its turn, and what comes later joins none', async () => {
  const agent = await standIn(async (cli) => {
    const first = await cli.next();
    cli.update({ sessionUpdate: 'tool_call', toolCallId: 'a', title: 'A' });
    cli.update({ sessionUpdate: 'tool_call', toolCallId: 'b', title: 'B' });
    cli.say('One', 'm1');
    cli.end(first);
    await delay(20);
    cli.say(' and a tail', 'm1');
    cli.update({ sessionUpdate: 'tool_call_update', toolCallId: 'a', status: 'completed' });
    const second = await cli.next();
    cli.say(' too late', 'm1');
    cli.update({ sessionUpdate: 'tool_call_update', toolCallId: 'b', status: 'completed' });
    cli.say('Two', 'm2');
    cli.end(second);
  });
  const session = await agent.start();
  const [first, second] = [await runTurn(session), await runTurn(session)];
  expect([first.text, first.all('tool.completed').length]).toEqual(['One and a tail', 1]);
  expect([second.all('message.delta').map(({ text }) => text), second.all('tool.completed')]).toEqual([['Two'], []]);
  const late = (await allEvents(session)).find(({ data }) => data.name === 'late/agent_message_chunk');
  expect(late).toMatchObject({ turnId: null, raw: { params: { update: { content: { text: ' too late' } } } } });
});

test('an agent that never falls silent after its reply still ends its turn, and is refused what it then asks', async () => {
  const agent = await standIn(async (cli) => {
    cli.end(await cli.next());
    // The reply to this shows that the host has read the end of the turn.
    await cli.request('_ping');
    const { outcome } = await cli.ask({ kind: 'execute' });
    setInterval(() => cli.say(outcome.outcome), 20);
  });
  const session = await agent.start({ permissions: 'allow-all' });
  expect(await runTurn(session)).toMatchObject({ status: 'completed', text: expect.stringMatching(/^cancelled/) });
});

const RESUMES = { handshake: { agentCapabilities: { sessionCapabilities: { resume: {} } } }, opens: false };

test.each([
  ['was cancelled', ['Answer', 'Stop']],
  ['was cancelled as the first, and went on', ['Stop slowly']],
  ['has sent some after its end', ['Trail']],
])('text with no id from a turn that %s stays out of the next answer', async (_, prompts) => {
  const agent = await standIn(async (cli) => {
    const opening = await cli.next();
    cli.reply(opening, { sessionId: 's' });
    for (;;) {
      const prompt = await cli.next();
      const [{ text }] = prompt.params.prompt;
      if (text === 'Last' && opening.method === 'session/new') cli.say('Too late');
      cli.say(text);
      cli.end(prompt, text.startsWith('Stop') && (await cli.next()) ? 'cancelled' : 'end_turn');
      if (text === 'Stop slowly') await delay(20).then(() => cli.say('More'));
      if (text === 'Trail') await delay(1500).then(() => cli.say('More'));
    }
  }, RESUMES);
  const session = await agent.start();
  for (const prompt of prompts) {
    const turn = await session.send(prompt);
    if (prompt.startsWith('Stop')) await firstEvent(turn, 'message.delta').then(() => turn.cancel());
    await turn.outcome();
    if (prompt === 'Trail') await firstEvent(session, 'provider.event');
  }
  expect((await runTurn(session, 'Last')).text).toBe('Last');
});

test('an agent that cannot resume gets no prompt until its late text has stopped', async () => {
  const agent = await standIn(async (cli) => {
    const { existsSync } = process.getBuiltinModule('node:fs');
    cli.end(await cli.next());
    const next = cli.turn(() => delay(50, 2));
    for (; !existsSync('stop'); await delay(10)) cli.say('late');
    await next;
  });
  const session = await agent.start();
  await runTurn(session);
  expect((await runTurn(session)).error).toMatchObject({
    ...refusal('agent_error', 'still sending'),
    uncertain: false,
  });
  agent.write('workspace/stop', '');
  expect((await runTurn(session)).text).toBe('2');
});

test('history is dropped, also where it trails the reply to a load', async () => {
  const agent = await standIn(
    async (cli) => {
      const load = await cli.next();
      cli.say('History');
      cli.reply(load, null);
      await delay(20);
      cli.say('History');
      await cli.turn(() => load.method);
    },
    { handshake: { agentCapabilities: { loadSession: true } }, opens: false },
  );
  const session = await agent.start({ resume: 's' });
  expect((await runTurn(session)).text).toBe('"session/load"');
  expect(JSON.stringify(await allEvents(session))).not.toContain('History');
});

test('what an agent does not advertise is refused by name', async () => {
  const agent = await standIn((cli) => cli.turn(() => 1), { tools: { pick: PICK } });
  await expect(agent.start({ resume: 's' })).rejects.toMatchObject(refusal('resume_failed', 'cannot continue'));
  await expect(agent.start({ model: 'm' })).rejects.toMatchObject(refusal('unsupported', '"model"'));
  await expect(agent.start({ resume: 's', fork: true })).rejects.toMatchObject(refusal('unsupported', 'cannot branch'));
  await expect(agent.start({ tools: ['pick'] })).rejects.toMatchObject(refusal('unsupported', 'HTTP', '"tools"'));
  await expect(agent.runtime.listModels(agent.options())).rejects.toMatchObject(refusal('unsupported', 'no models'));
  const session = await agent.start();
  const image = { type: 'image', mediaType: 'image/png', data: 'iVBORw0KGgo=' };
  expect((await runTurn(session, ['Go', image])).error).toMatchObject({
    ...refusal('unsupported', 'images'),
    uncertain: false,
  });
  expect((await runTurn(session, 'Go', { model: 'm' })).error).toMatchObject({ code: 'unsupported', uncertain: false });
  expect((await runTurn(session)).status).toBe('completed');
});

test('grouped models are listed, and one that the agent swaps in is reported and then undone', async () => {
  const agent = await standIn(
    async (cli) => {
      const options = [{ group: 'g', options: [{ value: 'a', name: 'A' }, { value: 'b' }] }];
      const config = (currentValue) => ({ configOptions: [{ id: 'model', currentValue, options }] });
      cli.reply(await cli.next(), { sessionId: 's', ...config('a') });
      await cli.turn(() => {
        for (const model of 'abb') cli.update({ sessionUpdate: 'config_option_update', ...config(model) });
        return 1;
      });
      const undoing = await cli.next();
      cli.reply(undoing, config('a'));
      await cli.turn(() => undoing.params.value);
    },
    { opens: false },
  );
  expect(await agent.runtime.listModels(agent.options())).toEqual([
    { id: 'a', label: 'A', isDefault: true },
    { id: 'b', isDefault: false },
  ]);
  const session = await agent.start();
  expect((await runTurn(session)).all('warning')).toMatchObject([refusal('model_changed', 'from a to b')]);
  expect((await runTurn(session)).text).toBe('"a"');
});

test('a steer that finds the agent idle follows as a prompt of the same turn', async () => {
  const agent = await standIn(async (cli) => {
    cli.reply(await cli.next(), {});
    const [prompt, steer] = [await cli.next(), await cli.next()];
    cli.end(prompt);
    cli.reply(steer, { outcome: 'promptRequired' });
    await cli.turn(({ params }) => params.prompt[0].text);
  });
  const session = await agent.start({
    agent: 'acp:claude-code',
    auth: 'inherit',
    env: { HOME: agent.home },
    providerOptions: {},
  });
  const turn = await session.send('Go');
  await turn.steer('More');
  expect(await turn.text()).toBe('"More"');
});

test('a steer that was to follow a turn which then fails is reported as dropped', async () => {
  const agent = await standIn(async (cli) => {
    cli.reply(await cli.next(), {});
    const [prompt, steer] = [await cli.next(), await cli.next()];
    cli.end(prompt, 'refusal');
    cli.reply(steer, { outcome: 'promptRequired' });
  });
  const options = { agent: 'acp:claude-code', auth: 'inherit', env: { HOME: agent.home }, providerOptions: {} };
  const turn = await (await agent.start(options)).send('Go');
  await turn.steer('More');
  expect((await firstEvent(turn, 'warning')).data).toMatchObject({ code: 'steer_dropped', count: 1 });
});

test('each server that does not shake hands is named with its cause, and no secret', async () => {
  const agent = await standIn(() => {}, { handshake: { agentCapabilities: { mcpCapabilities: { http: true } } } });
  const server = createServer((request, response) => response.writeHead(request.url === '/page' ? 200 : 403).end('Hi'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const mcpServers = {
    missing: { command: 'no-such-server' },
    locked: { url: `${url}/?key=marzipan` },
    page: { url: `${url}/page` },
    mute: { command: process.execPath, args: ['-e', 'process.stdin.resume()'] },
  };
  const error = await agent.start({ mcpServers, timeouts: { startup: 5000 } }).catch((error) => error);
  expect(error).toMatchObject(
    refusal('mcp_failed', '"missing"', 'no-such-server', '"locked"', '403', '"page"', 'not MCP', '"mute"', 'no answer'),
  );
  expect(error.message).not.toContain('marzipan');

  const proxied = await agent.start({ mcpServers: { far: { url: 'https://mcp.invalid' } }, env: { HTTPS_PROXY: url } });
  expect((await allEvents(proxied)).map(({ data }) => data.code)).toContain('mcp_unchecked');
});

test('another version of the protocol is refused', async () => {
  const agent = await standIn(() => {}, { handshake: { protocolVersion: 2 } });
  await expect(agent.start()).rejects.toMatchObject(refusal('protocol', 'version 1 of ACP'));
});

test("noise is skipped, and unknown frames and another session's updates pass through raw", async () => {
  const agent = await standIn((cli) =>
    cli.turn(async () => {
      process.stdout.write('Banner\n42\n');
      cli.update({ sessionUpdate: 'hologram', size: 3 });
      cli.update({ sessionUpdate: 'agent_message_chunk', content: { type: 'image' } });
      cli.update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Child' } }, 'child');
      cli.send({ method: '_vendor/news' });
      const terminal = await cli.request('terminal/create', { command: 'true' });
      return [cli.offered.terminal, terminal.code];
    }),
  );
  const turn = await runTurn(await agent.start({ permissions: 'allow-all' }));
  expect(turn.text).toBe('[null,-32601]');
  expect(names(turn)).toEqual([
    'hologram',
    'agent_message_chunk',
    'agent_message_chunk',
    '_vendor/news',
    'terminal/create',
  ]);
  expect(turn.events.find(({ data }) => data.name === 'hologram').raw.params.update.size).toBe(3);
});

test('only end_turn is success, and the session outlives every other stop', async () => {
  const agent = await standIn(async (cli) => {
    for (;;) {
      const prompt = await cli.next();
      cli.end(prompt, prompt.params.prompt[0].text);
    }
  });
  const session = await agent.start();
  const codes = [];
  for (const reason of ['max_tokens', 'max_turn_requests', 'refusal', 'new_reason', 'cancelled', 'end_turn'])
    codes.push((await runTurn(session, reason)).error?.code);
  expect(codes).toEqual(['agent_limit', 'agent_limit', 'refused', 'agent_error', 'agent_error', undefined]);
});

test('success that is reported while shutting down does not count', async () => {
  const agent = await standIn(async (cli) => {
    cli.end(await cli.next());
    process.exit(143);
  });
  expect((await runTurn(await agent.start())).error).toMatchObject({ code: 'crashed', uncertain: true });
});

test("a running cost becomes each turn's own, and cached tokens count once", async () => {
  const agent = await standIn(async (cli) => {
    for (const [amount, totalTokens] of [
      [1, 15],
      [3, 19],
    ]) {
      const prompt = await cli.next();
      cli.update({ sessionUpdate: 'usage_update', cost: { amount, currency: 'USD' } });
      cli.end(prompt, 'end_turn', { usage: { inputTokens: 10, outputTokens: 5, cachedReadTokens: 4, totalTokens } });
    }
  });
  const session = await agent.start();
  expect([(await runTurn(session)).usage, (await runTurn(session)).usage]).toEqual([
    { inputTokens: 10, outputTokens: 5, cachedInputTokens: 4, costUsd: 1 },
    { inputTokens: 14, outputTokens: 5, cachedInputTokens: 4, costUsd: 2 },
  ]);
});

test('a cancel is sent once, before the reply to an open request', async () => {
  const agent = await standIn(async (cli) => {
    const prompt = await cli.next();
    const options = [{ kind: 'allow_once', optionId: 'yes' }];
    cli.send({ id: 'r', method: 'session/request_permission', params: { toolCall: { toolCallId: 't' }, options } });
    const frames = [await cli.next(), await cli.next()];
    cli.end(prompt, 'cancelled');
    await cli.turn((third) => [...frames, third].map(({ method, result }) => method ?? result.outcome.outcome));
  });
  const session = await agent.start();
  const turn = await session.send('Go');
  await agent.runtime.respond((await firstEvent(turn, 'request.created')).data.id, { type: 'cancel' });
  expect((await turn.outcome()).status).toBe('cancelled');
  expect(JSON.parse((await runTurn(session)).text)).toEqual(['session/cancel', 'cancelled', 'session/prompt']);
});

test("a turn's cost is estimated only if the agent reports none", async () => {
  const agent = await standIn(
    async (cli) => {
      const model = { id: 'model', name: 'Model', category: 'model', type: 'select', currentValue: 'gpt-4o' };
      cli.reply(await cli.next(), {
        sessionId: 's',
        configOptions: [{ ...model, options: [{ value: 'gpt-4o', name: 'GPT' }] }],
      });
      for (const amount of [undefined, 0.01]) {
        const prompt = await cli.next();
        if (amount) cli.update({ sessionUpdate: 'usage_update', cost: { amount, currency: 'USD' } });
        cli.end(prompt, 'end_turn', { usage: { inputTokens: 100_000, outputTokens: 1_000, totalTokens: 101_000 } });
      }
    },
    { opens: false },
  );
  const session = await agent.start({ model: 'gpt-4o' });
  for (const cost of [0.26, 0.01]) expect((await runTurn(session)).usage.costUsd).toBeCloseTo(cost);
});
