import { expect, test } from 'vitest';
import { firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

/** Starts a session on the stand-in. The scenario runs in that process, so it can use nothing from this file. */
async function standIn(scenario, mode = 'default') {
  const agent = await realAgent('claude');
  const module = JSON.stringify(new URL('stand-in.js', import.meta.url));
  const source = `#!${process.execPath}\nimport { play } from ${module};\nawait play(${scenario}, '${mode}');`;
  return agent.start({ auth: 'inherit', executable: agent.write('claude.mjs', source, 0o755) });
}

test('noise on stdout is skipped, and only its first lines are quoted', async () => {
  const session = await standIn(async (cli) => {
    const prompt = await cli.next();
    cli.begin(prompt);
    process.stdout.write(`${'long '.repeat(9000)}\n\n42\nnull\n[]\n${'Banner\n'.repeat(50)}\x1b[0m`);
    cli.result(prompt, 'Answer');
  });
  const warnings = [];
  session.observe().subscribe(({ type, data }) => type === 'warning' && warnings.push(data.message));
  expect((await runTurn(session)).text).toBe('Answer');
  await expect.poll(() => warnings.length).toBe(5);
  expect(warnings[0].length).toBeLessThan(300);
  expect(warnings[1]).toContain('42');
});

test('unknown frames, blocks and values pass through with their raw form', async () => {
  const session = await standIn(async (cli) => {
    const prompt = await cli.next();
    cli.begin(prompt);
    cli.send({ type: 'novelty', n: 1 }, { type: 'system', subtype: 'novelty' }, { type: 'assistant', message: null });
    cli.send({ type: 'rate_limit_event', rate_limit_info: { status: 'novelty' } });
    cli.say({ type: 'hologram' }, { type: 'text', text: 'Answer' });
    cli.result(prompt, 'Answer', { model_usage_since_last_result: 'reshaped' });
  });
  const { status, events, all } = await runTurn(session);
  expect([status, all('message.completed')]).toMatchObject(['completed', [{ text: 'Answer' }]]);
  expect(events.filter(({ type }) => type === 'provider.event').slice(1)).toMatchObject([
    { data: { name: 'novelty' }, raw: { n: 1 } },
    { data: { name: 'system/novelty' } },
    { raw: { message: null } },
    { data: { name: 'rate_limit_event' } },
    { raw: { message: { content: [{ type: 'hologram' }, {}] } } },
  ]);
});

test('work that nobody asked for is published apart, and never answers a prompt', async () => {
  const session = await standIn(async (cli) => {
    const prompt = await cli.next();
    cli.begin({ uuid: 'other' });
    cli.say({ type: 'text', text: 'Unasked' });
    cli.result(undefined, 'Unasked');
    cli.begin(prompt);
    cli.result({ uuid: 'older' }, 'Stale');
    cli.result(prompt, 'Answer');
  });
  const { text, all } = await runTurn(session);
  expect(text).toBe('Answer');
  expect(all('message.completed')).not.toContainEqual(expect.objectContaining({ text: 'Unasked' }));
  const apart = [];
  for await (const event of session.events()) {
    if (event.type === 'turn.completed') break;
    if (event.type === 'provider.event' && event.turnId === null) apart.push(event.data.name);
  }
  expect(apart).toEqual(['system/init', 'assistant', 'result/success', 'result/success']);
});

test('a cancel waits until the turn has begun, and its late result ends only that turn', async () => {
  const session = await standIn(async (cli) => {
    const prompt = await cli.next();
    cli.send({ type: 'command_lifecycle', command_uuid: prompt.uuid, state: 'started' }, { type: 'ready_for_cancel' });
    // An interrupt that was sent too early would arrive in place of one of these replies.
    for (let round = 0; round < 50; round++)
      if (!(await cli.request(`r${round}`, { subtype: 'ping' }))) process.exit(1);
    cli.begin(prompt);
    cli.acknowledge(await cli.next());
    if (!(await cli.request('after', { subtype: 'ping' }))) process.exit(1);
    cli.result(prompt, undefined, { subtype: 'error_during_execution', is_error: true });
    const next = await cli.next();
    cli.begin(next);
    cli.result(next, undefined, { subtype: 'error_during_execution', is_error: true, errors: ['Real failure'] });
  });
  const turn = await session.send('Go');
  await firstEvent(session, 'provider.event');
  await turn.cancel();
  expect((await turn.outcome()).status).toBe('cancelled');
  expect((await runTurn(session)).error).toMatchObject({
    code: 'agent_error',
    message: expect.stringContaining('Real failure'),
  });
});

test('every request gets one reply: outside a turn, unknown, malformed or left open', async () => {
  const session = await standIn(async (cli) => {
    const approval = { subtype: 'can_use_tool', tool_name: 'Bash', input: { command: 'ls' } };
    const first = await cli.next();
    cli.begin(first);
    const replies = [
      await cli.request('unknown', { subtype: 'request_user_dialog' }),
      await cli.request('malformed', { subtype: 'can_use_tool' }),
      await cli.request('question', { subtype: 'can_use_tool', tool_name: 'AskUserQuestion', input: {} }),
    ];
    cli.send({ type: 'control_request', request_id: 'taken-back', request: approval });
    cli.send({ type: 'control_cancel_request', request_id: 'taken-back' });
    cli.send({ type: 'control_request', request_id: 'open', request: approval });
    cli.result(first, 'One');
    replies.push((await cli.next()).response, await cli.request('idle', approval));
    replies.push(
      await cli.request('hook', { subtype: 'hook_callback', input: { tool_name: 'Agent', tool_input: {} } }),
    );
    cli.send({ type: 'all_asked' });
    const second = await cli.next();
    cli.begin(second);
    cli.result(second, JSON.stringify(replies));
  });
  await runTurn(session);
  for await (const { data } of session.events()) if (data.name === 'all_asked') break;
  expect(JSON.parse((await runTurn(session)).text)).toMatchObject([
    { request_id: 'unknown', subtype: 'error' },
    { request_id: 'malformed', subtype: 'error' },
    ...['question', 'open', 'idle'].map((request_id) => ({ request_id, response: { behavior: 'deny' } })),
    { request_id: 'hook', response: { hookSpecificOutput: { permissionDecision: 'deny' } } },
  ]);
});

test('a conversation that changes its id is followed', async () => {
  const session = await standIn(async (cli) => {
    const prompt = await cli.next();
    cli.begin(prompt, 'changed');
    cli.result(prompt, 'Answer');
  });
  expect((await runTurn(session)).nativeId).toBe('changed');
});

test('an abort that nobody asked for is a failure, even when labelled a success', async () => {
  const session = await standIn(async (cli) => {
    const prompt = await cli.next();
    cli.begin(prompt);
    cli.result(prompt, '', { terminal_reason: 'aborted_streaming' });
  });
  expect(await runTurn(session)).toMatchObject({ status: 'failed', error: { code: 'agent_error' } });
});

test('an exit without a result fails the turn with what the agent wrote to stderr', async () => {
  const session = await standIn(async (cli) => {
    await cli.next();
    process.stderr.write('Out of luck', () => process.exit(0));
  });
  const { error } = await runTurn(session);
  expect(error).toMatchObject({ code: 'crashed', uncertain: true, message: expect.stringContaining('Out of luck') });
});

test('an agent that starts in a mode where it would not ask is refused', async () => {
  await expect(standIn(() => {}, 'acceptEdits')).rejects.toMatchObject({ code: 'protocol' });
});

test('a Claude Code that cannot add a hook is refused a turn with a budget, and still runs one without', async () => {
  const session = await standIn(async (cli) => {
    cli.acknowledge(await cli.next(), { account: {}, current_permission_mode: 'default' });
    const prompt = await cli.next();
    cli.begin(prompt);
    cli.result(prompt, prompt.message.content[0].text);
  });
  const { error } = await runTurn(session, 'One', { budget: { tokens: 100 } });
  expect(error).toMatchObject({ code: 'not_installed', message: expect.stringContaining('a hook between steps') });
  expect((await runTurn(session, 'Two')).text).toBe('Two');
});
