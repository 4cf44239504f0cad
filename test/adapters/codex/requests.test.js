import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, firstEvent, runTurn } from '../../support/real-agent.js';
import { approve, deny, mcpServer, realCodex, tools } from './support.js';

const ASK_IN_PASSING = call('request_user_input_async', { questions: [{ title: 'Which?', options: ['Red', 'Blue'] }] });
const answer = (answers) => ({ type: 'answer', answers });

test('approvals that wait together are each answered on their own', async () => {
  const { start, runtime, model, cwd } = await realCodex();
  const script = ['a', 'b'].map((file) => `(async () => ${tools.command(`touch ${file}`).input})()`);
  model.add(call('exec', `await Promise.allSettled([${script}])`));
  const turn = await (await start()).send('Go');
  const requests = [];
  for await (const { type, data } of turn.events()) if (type === 'request.created' && requests.push(data) === 2) break;
  for (const { id, action } of requests.reverse())
    await runtime.respond(id, action.command.includes('touch a') ? approve() : deny());
  expect([(await turn.outcome()).status, readdirSync(cwd)]).toEqual(['completed', ['a']]);
});

test('a response of cancel ends the turn, for an approval and for a question', async () => {
  const { start, use, cwd } = await realCodex();
  const session = await start({ onRequest: () => ({ type: 'cancel' }) });
  for (const tool of [tools.command('touch a'), tools.question('Which?', ['Red', 'Blue']), ASK_IN_PASSING.toolCalls[0]])
    expect((await use(session, tool)).status).toBe('cancelled');
  expect([(await runTurn(session)).status, readdirSync(cwd)]).toEqual(['completed', []]);
});

test('a question that the model asks in passing holds the turn open until an answer, a cancel or a denial', async () => {
  const { start, runtime, model } = await realCodex();
  const session = await start();
  let release;
  const held = new Promise((resolve) => (release = resolve));
  for (const [meanwhile, awaited] of [
    ['I will wait.', 'I will wait.'],
    [{ text: ['Meanwhile ', held] }, 'Meanwhile '],
  ]) {
    model.add(ASK_IN_PASSING, meanwhile, 'Blue it is.');
    const turn = await session.send('Paint it.');
    const { data: request } = await firstEvent(turn, 'request.created');
    expect(request.questions).toMatchObject([
      { id: 'q1', text: 'Which?', options: [{ label: 'Red' }, { label: 'Blue' }] },
    ]);
    for await (const { data } of turn.events()) if (data.text === awaited) break;
    await runtime.respond(request.id, answer({ q1: 'Blue' }));
    expect(await turn.outcome()).toMatchObject({ status: 'completed', text: 'Blue it is.' });
    expect(model.requests.at(-1).messages.at(-1)).toEqual({ role: 'user', text: '> Which?\nBlue' });
  }
  release();

  const asked = model.requests.length;
  const waiting = async () => {
    model.add(ASK_IN_PASSING, 'I will wait.');
    const turn = await session.send('Paint it.');
    for await (const { type, data } of turn.events()) if (type === 'usage' && data.outputTokens === 10) break;
    return turn;
  };
  const cancelled = await waiting();
  await cancelled.cancel();
  expect((await cancelled.outcome()).status).toBe('cancelled');
  const declined = await waiting();
  await runtime.respond((await firstEvent(declined, 'request.created')).data.id, deny());
  expect(await declined.outcome()).toMatchObject({ status: 'completed', text: 'I will wait.' });
  expect(model.requests).toHaveLength(asked + 4);
});

test('an MCP form is a question with its schema, and only answers that fit reach the server', async () => {
  const { start, runtime, model } = await realCodex({ files: { 'workspace/.codex/config.toml': mcpServer('forms') } });
  const session = await start({ trustWorkspace: true, permissions: 'allow-all' });
  const asking = async (requestedSchema) => {
    model.add(call('mcp__forms.ask', { form: { message: 'Order jam', requestedSchema } }));
    const turn = await session.send('Go');
    const { data: request } = await firstEvent(turn, 'request.created');
    const reply = async (response) => {
      await runtime.respond(request.id, response);
      await turn.outcome();
      return JSON.parse((await firstEvent(turn, 'tool.completed')).data.output);
    };
    return { request, reply };
  };
  const properties = {
    jars: { type: 'integer', title: 'Jars', minimum: 1 },
    fruit: { type: 'string', oneOf: [{ const: 'sloe', title: 'Sloe' }] },
    gift: { type: 'boolean' },
    extras: { type: 'array', items: { type: 'string', enum: ['lid', 'label'] } },
    note: { type: 'string' },
  };
  const schema = { type: 'object', properties, required: ['jars', 'fruit', 'gift'] };
  const { request, reply } = await asking(schema);
  expect(request).toMatchObject({ kind: 'question', schema });
  expect(request.questions[0].text).toContain('forms: Order jam');
  expect(Object.fromEntries(request.questions.map((question) => [question.id, question]))).toMatchObject({
    fruit: { options: [{ label: 'sloe', description: 'Sloe' }], freeText: false },
    extras: { multiple: true, freeText: false, optional: true },
  });
  const answers = { jars: '2', fruit: 'sloe', gift: 'true', extras: ['lid'], note: '' };
  for (const jars of ['many', '0', '1.5', ''])
    await expect(reply(answer({ ...answers, jars }))).rejects.toMatchObject({ code: 'invalid_response' });
  await expect(reply(approve())).rejects.toMatchObject({ code: 'invalid_response' });
  const content = { jars: 2, fruit: 'sloe', gift: true, extras: ['lid'] };
  expect(await reply(answer(answers))).toEqual({ action: 'accept', content });

  expect(await (await asking(schema)).reply(deny())).toEqual({ action: 'decline' });
  const consent = await asking({ type: 'object', properties: {} });
  expect(await consent.reply(answer({ consent: 'Accept' }))).toEqual({ action: 'accept', content: {} });
});
