import { expect, test } from 'vitest';
import { realAgent, runTurn } from '../../support/real-agent.js';

/** Starts a session on the stand-in. The scenario runs in that process, so it can use nothing from this file. */
async function standIn(scenario, greet = true) {
  const agent = await realAgent('pi');
  const module = JSON.stringify(new URL('stand-in.js', import.meta.url));
  const source = `#!${process.execPath}\nimport { play } from ${module};\nawait play(${scenario}, ${greet});`;
  return agent.start({ executable: agent.write('pi.mjs', source, 0o755) });
}

test('a Pi that has not loaded our extension is refused', async () => {
  await expect(standIn(() => {}, false)).rejects.toMatchObject({
    code: 'protocol',
    message: expect.stringContaining('not running the extension'),
  });
});

test('unknown frames and values pass through with their raw form', async () => {
  const session = await standIn(async (cli) => {
    cli.reply(await cli.prompt());
    process.stdout.write('Banner\n');
    cli.send({ type: 'novelty', n: 1 }, { type: 'message_end', message: null }, { type: 'response', success: false });
    cli.send({ type: 'message_update', assistantMessageEvent: { type: 'hologram_delta' } });
    cli.settle('Answer');
  });
  const { text, nativeId, events } = await runTurn(session);
  expect([text, nativeId]).toEqual(['Answer', 'reported']);
  expect(events.filter(({ type }) => type === 'provider.event')).toMatchObject([
    { data: { name: 'novelty' }, raw: { n: 1 } },
    { raw: { message: null } },
    { data: { name: 'response' } },
    { raw: { assistantMessageEvent: { type: 'hologram_delta' } } },
  ]);
});

test('an unknown dialog, an unreadable call and a call outside a turn are each dismissed once', async () => {
  const session = await standIn(async (cli) => {
    const dialog = (id, fields) => {
      cli.send({ type: 'extension_ui_request', id, method: 'input', title: 'bridge', ...fields });
      return cli.next();
    };
    cli.reply(await cli.prompt());
    const answers = [await dialog('a', { method: 'slider', title: '' }), await dialog('b', { placeholder: '{' })];
    cli.settle('First');
    const placeholder = JSON.stringify({ toolCallId: 'c', tool: 'ls', input: {}, builtIn: true });
    answers.push(await dialog('c', { placeholder }));
    cli.send({ type: 'answers', answers });
  });
  await runTurn(session);
  for await (const { raw } of session.events()) {
    if (raw?.type !== 'answers') continue;
    expect(raw.answers).toEqual(['a', 'b', 'c'].map((id) => ({ type: 'extension_ui_response', id, cancelled: true })));
    return;
  }
  expect.unreachable();
});

test('only a finished answer is a success, and a run from before the receipt is not the turn', async () => {
  const session = await standIn(async (cli) => {
    cli.reply(await cli.prompt(), { success: false, error: 'Agent is already processing.' });
    for (const stopReason of ['length', 'novelty', 'stop']) {
      const prompt = await cli.prompt();
      cli.settle('Stale');
      cli.reply(prompt);
      cli.settle('Answer', stopReason);
    }
  });
  for (const code of ['agent_error', 'agent_limit', 'agent_error']) {
    expect((await runTurn(session)).error).toMatchObject({ code, uncertain: false });
  }
  expect((await runTurn(session)).all('message.completed')).toMatchObject([{ text: 'Answer' }]);
});

test("a provider's fallback is reported, and a model's dated name is not", async () => {
  const session = await standIn(async (cli) => {
    for (const responseModel of ['main-20260101', 'vendor/Main-2026-01-01', 'main-mini']) {
      cli.reply(await cli.prompt());
      cli.settle('Answer', 'stop', { provider: 'scripted', model: 'main', responseModel });
    }
  });
  for (const warnings of [[], [], [{ code: 'model_changed', message: expect.stringContaining('main-mini') }]]) {
    expect((await runTurn(session)).all('warning')).toEqual(warnings);
  }
});

test('a Pi that dies with a prompt outstanding fails the turn as uncertain', async () => {
  const session = await standIn(async (cli) => {
    await cli.prompt();
    process.exit(3);
  });
  expect((await runTurn(session)).error).toMatchObject({ code: 'crashed', uncertain: true });
});
