import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { KINDS } from './kinds.js';

vi.setConfig({ testTimeout: 60_000 });

const cut = (text) => ({ text, stop: 'output_limit' });
const costing = (reply, inputTokens, outputTokens) => ({ ...reply, usage: { inputTokens, outputTokens } });

describe.each(KINDS)('%s', (kind) => {
  test("a turn that is closed midway keeps the usage of its steps, a sub-agent's included", async () => {
    const glob = call('Glob', { pattern: '*' });
    const script = [
      costing(glob, 100, 1),
      costing(call('Agent', { description: 'Help', prompt: 'Help' }), 200, 2),
      costing({ text: 'Child' }, 400, 4),
      costing(glob, 800, 8),
      costing({ text: ['Last'], end: 'hang' }, 1600, 0),
    ];
    const session = await (await realAgent(kind, { script })).start();
    const turn = await session.send('Go');
    await firstEvent(turn, 'message.delta');
    await session.close({ force: true });
    expect(await turn.outcome()).toMatchObject({
      status: 'interrupted',
      usage: { inputTokens: 3100, outputTokens: kind === 'claude' ? 15 : 11 },
    });
  });

  test("a sub-agent's steps are totalled under its own model, and stop a budget in dollars if that has no price", async () => {
    const delegation = costing(call('Agent', { description: 'Help', prompt: 'Help' }), 100, 1);
    const glob = costing(call('Glob', { pattern: '*' }), 1_000, 1_000);
    const script = [delegation, glob, costing({ text: 'Child' }, 1_000, 1_000), costing({ text: 'Done.' }, 100, 1)];
    const { runtime, model, options } = await realAgent(kind, { script });
    const on = (name) => options({ model: 'claude-sonnet-4-5', env: { CLAUDE_CODE_SUBAGENT_MODEL: name } });
    await runtime.run('Go', on('claude-haiku-4-5'));
    expect(await runtime.usage({ by: ['model'] })).toMatchObject([
      { model: 'claude-haiku-4-5', outputTokens: 2_000, costUsd: expect.closeTo(0.012, 6) },
      { model: expect.stringContaining('claude-sonnet-4-5'), outputTokens: 2, costUsd: expect.closeTo(0.00063, 6) },
    ]);

    model.add(delegation, glob);
    await expect(runtime.run('Go', { ...on('home-made'), budget: { usd: 5 } })).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringMatching(/"home-made".*"prices"/),
    });
    expect(model.requests).toHaveLength(6);
  });

  test('a continued answer is whole, and what stays cut off or can never pass is a final failure', async () => {
    let reply = 'three.';
    const agent = await realAgent(kind, { script: () => reply });
    const session = await agent.start({ env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
    agent.model.add({ text: 'Let me look.', ...call('Glob', { pattern: '*' }) }, cut('One, t'), cut('wo, '));
    expect(await runTurn(session)).toMatchObject({ status: 'completed', text: 'One, two, three.' });
    expect((await runTurn(session)).text).toBe('three.');

    reply = cut('more ');
    expect(await runTurn(session)).toMatchObject({
      status: 'failed',
      text: 'more '.repeat(4),
      error: { code: 'agent_limit', retryable: false },
    });
    for (const [failure, code] of [
      [{ error: { kind: 'policy' } }, 'refused'],
      [{ error: { kind: 'spend_cap' } }, 'usage_limit'],
      [{ error: { kind: 'invalid_request' } }, 'agent_error'],
      [{ error: { kind: 'too_large' } }, 'agent_limit'],
      [{ text: 'No', stop: 'refusal' }, 'refused'],
    ]) {
      reply = failure;
      expect([failure, (await runTurn(session)).error]).toMatchObject([failure, { code, retryable: false }]);
    }
  });

  test('a message that a later one supersedes is discarded', async () => {
    const agent = await realAgent(kind, { script: ['Garbled', 'Answer'] });
    const env = { ANTHROPIC_BASE_URL: await garbling(agent.model) };
    const { text, all } = await runTurn(await agent.start({ env }));
    const [{ messageId }] = all('message.completed');
    expect(all('message.completed').map((message) => message.text)).toEqual(['Garbled', 'Answer']);
    expect([text, all('message.discarded')]).toEqual(['Answer', [{ messageId }]]);
  });
});

/** The address of a model whose first reply announces a tool call that it lacks. Claude Code drops it and asks again. */
async function garbling(model) {
  const server = createServer(async (request, response) => {
    const reply = await fetch(model.url + request.url, { method: 'POST', body: await buffer(request) });
    const body = await reply.text();
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') });
    response.end(body.includes('Garbled') ? body.replace('end_turn', 'tool_use') : body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
