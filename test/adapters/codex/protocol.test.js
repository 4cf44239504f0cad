import { expect, test } from 'vitest';
import { firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

/** Starts a session on the stand-in. The scenario runs in that process, so it can use nothing from this file. */
async function standIn(scenario, setup = {}, options = {}) {
  const agent = await realAgent('codex');
  const module = JSON.stringify(new URL('stand-in.js', import.meta.url));
  const source = `#!${process.execPath}\nimport { play } from ${module};\nawait play(${scenario}, ${JSON.stringify(setup)});`;
  return agent.start({ ...options, executable: agent.write('codex.mjs', source, 0o755) });
}

test.each([
  ['does not name its home', { handshake: { codexHome: null } }, 'not_installed', 'lacks the field codexHome'],
  [
    'lacks a method',
    { refuses: { 'environment/info': 'Invalid request: unknown variant `environment/info`, expected `initialize`' } },
    'not_installed',
    'lacks the method environment/info, which Reins needs. Update it: npm install -g @openai/codex',
  ],
  [
    "forgets a thread's profiles",
    { refuses: { 'thread/settings/update': 'default_permissions requires a `[permissions]` table' } },
    'not_installed',
    'lacks permission profiles',
  ],
  ['widens the sandbox', { thread: { activePermissionProfile: { id: ':workspace' } } }, 'protocol', 'permissions'],
  ['lets a model approve', { thread: { approvalsReviewer: 'auto_review' } }, 'protocol', 'approvalsReviewer'],
  ['takes another provider', { thread: { modelProvider: 'other' } }, 'billing_route', 'modelProvider'],
  ['loads the repository', { layers: [{ name: { type: 'project' }, config: {} }] }, 'protocol', 'trustWorkspace'],
  ['would save the key', { requirements: { cliAuthCredentialsStore: 'file' } }, 'auth', 'over your login'],
  ['keeps another login', { authMethod: 'chatgpt' }, 'billing_route', 'chatgpt'],
  ['answers in a new shape', { thread: { activePermissionProfile: null } }, 'protocol', 'thread/start'],
])('a Codex that %s is refused', async (_, setup, code, words) => {
  await expect(standIn(() => {}, setup)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
});

test('a newer Codex runs, its unknown frames pass through, and an unknown ending is no success', async () => {
  const session = await standIn(async (cli) => {
    await cli.begin();
    process.stdout.write('Banner\n');
    cli.notify('novelty', { n: 1 });
    cli.notify('item/completed', { item: { type: 'hologram', id: 'h' } });
    cli.send({ no: 'method' });
    await cli.end('novelty');
  });
  const { status, events } = await runTurn(session);
  expect(status).toBe('failed');
  expect(events.filter(({ type }) => type === 'provider.event')).toMatchObject([
    { data: { name: 'novelty' }, raw: { params: { n: 1 } } },
    { data: { name: 'item/completed' }, raw: { params: { item: { type: 'hologram' } } } },
    { data: { name: 'unknown' } },
  ]);
});

test("another thread's or another turn's work never joins or ends the turn, even before its id is known", async () => {
  const session = await standIn(async (cli) => {
    const { id } = await cli.next();
    cli.notify('turn/started', { turnId: 'unasked' });
    cli.notify('turn/completed', { turnId: 'unasked', turn: { status: 'completed' } });
    cli.notify('turn/started');
    cli.say('Ours');
    cli.send({ id, result: { turn: { id: 'U' } } });
    cli.say('A child', { threadId: 'child' });
    cli.notify('turn/completed', { threadId: 'child', turn: { status: 'failed' } });
    await cli.end();
  });
  const { status, all } = await runTurn(session);
  expect([status, all('message.completed')]).toMatchObject(['completed', [{ text: 'Ours' }]]);
});

test('a sub-agent that starts during a cancel, or after its turn, is interrupted', async () => {
  const session = await standIn(async (cli) => {
    const interrupted = [];
    const interrupt = async () => {
      const { id, method, params } = await cli.next();
      interrupted.push(`${method} ${params.threadId}`);
      cli.send({ id, result: {} });
    };
    await cli.begin();
    await interrupt();
    cli.notify('turn/started', { threadId: 'during' });
    await interrupt();
    // The request for its model stays unanswered, and holds nothing up.
    await cli.next();
    cli.notify('turn/completed', { threadId: 'during', turn: { status: 'interrupted' } });
    cli.notify('turn/completed', { turn: { status: 'interrupted' } });
    const cleans = [await cli.next(), await cli.next()];
    cli.notify('turn/started', { threadId: 'after' });
    await interrupt();
    for (const { id } of cleans) cli.send({ id, result: {} });
    await cli.begin('V');
    cli.say(interrupted.join(), { turnId: 'V' });
    await cli.end('completed', 'V');
  });
  const turn = await session.send('Go');
  await firstEvent(turn, 'turn.started');
  await turn.cancel();
  expect((await turn.outcome()).status).toBe('cancelled');
  expect((await runTurn(session)).text).toBe('turn/interrupt T,turn/interrupt during,turn/interrupt after');
});

test('a request that is unknown, malformed or not of this turn gets one refusal', async () => {
  const session = await standIn(async (cli) => {
    await cli.begin();
    const replies = [
      await cli.request(0, 'attestation/generate'),
      await cli.request(1, 'item/fileChange/requestApproval', { itemId: 7 }),
      await cli.request(2, 'item/commandExecution/requestApproval', { itemId: 'i', threadId: 'child' }),
      await cli.request(3, 'mcpServer/elicitation/request', { serverName: 's', message: 'm', turnId: 'old' }),
    ];
    cli.say(JSON.stringify(replies));
    await cli.end();
  });
  expect(JSON.parse((await runTurn(session)).text)).toMatchObject([
    { id: 0, error: { code: -32601 } },
    { id: 1, error: { code: -32601 } },
    { id: 2, result: { decision: 'decline' } },
    { id: 3, result: { action: 'decline' } },
  ]);
});

test('a request that Codex takes back expires, and a patch that names no file is asked about', async () => {
  const session = await standIn(async (cli) => {
    await cli.begin();
    cli.send({ id: 0, method: 'item/fileChange/requestApproval', params: { threadId: 'T', turnId: 'U', itemId: 'i' } });
    cli.notify('serverRequest/resolved', { requestId: 0 });
    await cli.end();
  });
  const { all } = await runTurn(session);
  expect(all('request.created')).toMatchObject([{ action: { type: 'edit', paths: [] } }]);
  expect(all('request.expired')).toMatchObject([{ reason: 'withdrawn' }]);
});

test('an interrupt that comes too late is settled by the end of the turn', async () => {
  const session = await standIn(async (cli) => {
    await cli.begin();
    cli.send({ id: (await cli.next()).id, error: { code: -32600, message: 'no active turn to interrupt' } });
    await cli.end('interrupted');
  });
  const turn = await session.send('Go');
  await firstEvent(turn, 'turn.started');
  await turn.cancel();
  expect([(await turn.outcome()).status, session.status.state]).toEqual(['cancelled', 'idle']);
});

test('a Codex that will not stop its commands is retired', async () => {
  const session = await standIn(async (cli) => {
    await cli.begin();
    await cli.end('completed', 'U', { error: { message: 'No.' } });
  });
  expect((await runTurn(session)).error).toMatchObject({ code: 'protocol', uncertain: true });
  await expect(session.send('Go')).rejects.toMatchObject({ code: 'session_retired' });
});

test('usage survives a total that was not replayed, a repeated one and one that starts again', async () => {
  const session = await standIn(async (cli) => {
    const tokens = (count) => ({ inputTokens: count, outputTokens: count });
    for (const [turnId, total, last] of [
      ['a', 101, 1],
      ['b', 103, 2],
      ['c', 106, 3],
      ['d', 2, 2],
    ]) {
      await cli.begin(turnId);
      const update = { turnId, tokenUsage: { total: tokens(total), last: tokens(last) } };
      for (const params of [update, update]) cli.notify('thread/tokenUsage/updated', params);
      await cli.end('completed', turnId);
    }
  });
  for (const inputTokens of [1, 2, 3, 2]) expect((await runTurn(session)).usage).toMatchObject({ inputTokens });
});

test("a branch's first total counts if it turns out to be that of its compaction", async () => {
  const compact = async (cli) => {
    const tokens = (count) => ({ inputTokens: count, outputTokens: count });
    await cli.begin('a');
    cli.notify('thread/tokenUsage/updated', { turnId: 'a', tokenUsage: { total: tokens(107), last: tokens(7) } });
    cli.notify('item/completed', { turnId: 'a', item: { type: 'contextCompaction', id: 'c' } });
    cli.notify('thread/tokenUsage/updated', { turnId: 'a', tokenUsage: { total: tokens(108), last: tokens(1) } });
    await cli.end('completed', 'a');
  };
  const session = await standIn(compact, {}, { resume: 'earlier', fork: true });
  expect((await runTurn(session)).usage).toMatchObject({ inputTokens: 8 });
});

test("Codex's own policy errors and a bad request are not retryable", async () => {
  const session = await standIn(async (cli) => {
    for (const turnId of ['cyberPolicy', 'bioPolicy', 'misalignmentPolicyViolation', 'tooManyDenials', 'badRequest']) {
      await cli.begin(turnId);
      const error = { message: 'No.', codexErrorInfo: turnId };
      cli.notify('turn/completed', { turnId, turn: { status: 'failed', error } });
      cli.send({ id: (await cli.next()).id, result: {} });
    }
  });
  for (const code of ['refused', 'refused', 'refused', 'refused', 'agent_error'])
    expect((await runTurn(session)).error).toMatchObject({ code, retryable: false });
});
