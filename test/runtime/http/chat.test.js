import { join } from 'node:path';
import { scriptedAgent } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { gate, MAKE } from '../../support/scripted.js';
import { chatOf, expectHistory, outline } from './chat.js';
import { byName, piece, refused, served } from './support.js';

const emit = (type, data) => ({ emit: { type, data } });

test('the AI SDK client streams a turn, approves one call, denies another and goes on in the same session', async () => {
  const thought = emit('thinking.delta', { messageId: 't', text: 'Hm.' });
  const { api, agent } = await served([
    [thought, { text: ['I will ', 'build.'] }, { ...MAKE, output: 'ok' }, MAKE, 'Built.'],
    'Again.',
  ]);
  const chat = chatOf(api);
  await chat.sendMessage({ text: 'Build' });
  expect(outline(chat)).toEqual(['Hm.', 'I will build.', 'shell approval-requested']);
  await expectHistory(api, chat);
  await chat.decide({ approved: true });
  await chat.decide({ approved: false, reason: 'Once is enough' });
  expect(outline(chat)).toEqual(['Hm.', 'I will build.', 'shell output-available', 'shell output-denied', 'Built.']);
  expect(agent.replies).toEqual([{ type: 'approve' }, { type: 'deny', reason: 'Once is enough' }]);

  await chat.sendMessage({ text: 'More' });
  expect(chat.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant']);
  expect([chat.error, outline(chat), agent.prompts]).toEqual([undefined, ['Again.'], ['Build', 'More']]);
  const { sessions } = (await api.get('/sessions')).body;
  expect(sessions).toMatchObject([{ id: chat.lastMessage.metadata.sessionId, threadId: chat.id }]);
  await expectHistory(api, chat);
});

test('an approval is sent although another call is still running', async () => {
  const slow = { toolCallId: 'slow', name: 'task' };
  const { api } = await served([
    [emit('tool.started', slow), MAKE, emit('tool.completed', { ...slow, output: '', isError: false })],
  ]);
  const chat = chatOf(api);
  await chat.sendMessage({ text: 'Go' });
  await chat.decide({ approved: true });
  expect(outline(chat)).toEqual(['task output-available', 'shell output-available']);
  await expectHistory(api, chat);
});

test('a client that reloads gets the running turn whole, and answers its question', async () => {
  const { step, open } = gate();
  const { api } = await served([[piece('One, '), step, piece('two.'), { question: 'Which?' }, 'Thanks.']]);
  const first = chatOf(api);
  const sending = first.sendMessage({ text: 'Go' });
  await first.shows('One, ');
  await first.stop();
  await sending;

  const reloaded = chatOf(api, { id: first.id, messages: first.messages });
  const resuming = reloaded.resumeStream();
  open();
  await reloaded.shows('data-question pending');
  await api.post(`/requests/${reloaded.lastMessage.parts.at(-1).id}/response`, {
    type: 'answer',
    answers: { q: 'This' },
  });
  await resuming;
  expect(reloaded.messages).toHaveLength(2);
  expect(outline(reloaded)).toEqual(['One, two.', 'data-question resolved', 'Thanks.']);
  await expectHistory(api, reloaded);
  expect((await api.get(`/chat/${first.id}/stream`)).status).toBe(204);
});

test('an approval is decided after a restart, or after someone else has decided it', async () => {
  const place = { cwd: scratch(), store: join(scratch(), 'agents.db') };
  const before = await served([MAKE], place);
  const first = chatOf(before.api);
  await first.sendMessage({ text: 'Go' });
  await before.runtime.close();

  const { api, runtime } = await served([[MAKE, { tool: 'other' }, 'Built.']], place);
  const chat = chatOf(api, { id: first.id, messages: first.messages });
  await expectHistory(api, chat);
  await chat.decide({ approved: true });
  await runtime.respond((await runtime.listRequests())[0].id, { type: 'deny' });
  await chat.decide({ approved: true });
  expect(outline(chat)).toEqual(['shell output-error', 'shell output-available', 'other output-denied', 'Built.']);
  await expectHistory(api, chat);
});

test('a failed turn is an error in the chat, and what cannot be honoured is refused', async () => {
  const { api } = await served([[piece('So'), { fail: 'rate_limit' }]]);
  const chat = chatOf(api);
  await chat.sendMessage({ text: 'Go' });
  expect([chat.status, chat.error.message]).toEqual(['error', expect.stringContaining('rate_limit')]);
  await expectHistory(api, chat);

  const send = (more, parts = [{ type: 'text', text: 'Go' }]) =>
    api.post('/chat', { id: chat.id, agent: 'scripted', messages: [{ id: 'new', role: 'user', parts }], ...more });
  expect(await send({ trigger: 'regenerate-message' })).toMatchObject(refused(400, 'unsupported'));
  expect(await send({}, [{ type: 'file', url: 'file:///picture.png' }])).toMatchObject(refused(400, 'unsupported'));
  expect(await send({ agent: 'other' })).toMatchObject(refused(409, 'conflict'));
  expect(await send({ env: {} })).toMatchObject(refused(400, 'invalid_options', 'env'));
  expect(await send({ permissions: 'allow-all' })).toMatchObject(refused(400, 'invalid_options', 'wider'));
  expect(await send({ id: 'other', permissions: 'allow-all' })).toMatchObject(refused(403, 'forbidden'));
});

test("two owners' chats of one id are apart", async () => {
  const { as, agent } = await served([MAKE, 'Hello.'], { http: { authorize: byName } });
  const ada = chatOf(as('ada'), { id: 'chat', token: 'ada' });
  await ada.sendMessage({ text: 'Go' });
  expect((await as('bob').get('/chat/chat/stream')).status).toBe(204);
  expect((await as('bob').get('/chat/chat/messages')).body).toEqual({ messages: [] });
  const bob = chatOf(as('bob'), { id: 'chat', token: 'bob', messages: ada.messages });
  await bob.decide({ approved: true });
  expect([JSON.parse(bob.error.message).error.code, agent.replies]).toEqual(['not_found', []]);
  await bob.sendMessage({ text: 'Hi' });
  expect(outline(bob)).toEqual(['Hello.']);
});

const endsOf = async (api, chat) => {
  const { sessions } = (await api.get(`/sessions?threadId=${chat.id}`)).body;
  const { rows } = (await api.get(`/sessions/${sessions[0].id}/transcript`)).body;
  return rows.filter(({ type }) => type === 'end').map(({ status }) => status);
};

test('a message takes the place of a turn that was left or waits for an approval, unless it is refused', async () => {
  const { api } = await served([[piece('One, '), { hang: true }], MAKE, 'Instead.']);
  const chat = chatOf(api);
  const sending = chat.sendMessage({ text: 'Count' });
  await chat.shows('One, ');
  await chat.stop();
  await sending;
  const messages = [{ ...chat.messages[0], parts: [{ type: 'text', text: 'Edited' }] }];
  expect(await api.post('/chat', { id: chat.id, agent: 'scripted', messages })).toMatchObject(refused(409, 'conflict'));
  expect(await endsOf(api, chat)).toEqual([]);

  await chat.sendMessage({ text: 'Build' });
  expect(outline(chat)).toEqual(['shell approval-requested']);
  await chat.sendMessage({ text: 'No, do this' });
  expect([chat.error, outline(chat)]).toEqual([undefined, ['Instead.']]);
  expect(await endsOf(api, chat)).toEqual(['cancelled', 'cancelled', 'completed']);
  expect((await api.post(`/chat/${chat.id}/cancel`)).body).toEqual({ cancelling: false });
});

test("a chat's cancel stops the turn of a message that is still starting its session, for its owner only", async () => {
  const [opening, opened] = [gate(), gate()];
  const hanging = scriptedAgent([[{ hang: true }]]);
  const open = async (...args) => {
    opening.open();
    await opened.step.until;
    return hanging.open(...args);
  };
  const { as } = await served([], { adapter: { open }, http: { authorize: byName } });
  const chat = chatOf(as('ada'), { token: 'ada' });
  const sending = chat.sendMessage({ text: 'Go' });
  await opening.step.until;
  const cancelling = as('ada').post(`/chat/${chat.id}/cancel`);
  expect((await as('bob').post(`/chat/${chat.id}/cancel`)).body).toEqual({ cancelling: false });
  opened.open();
  expect((await cancelling).body).toEqual({ cancelling: true });
  await sending;
  expect(await endsOf(as('ada'), chat)).toEqual(['cancelled']);
});
