import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { firstEvent } from '../../support/real-agent.js';
import { gate, MAKE } from '../../support/scripted.js';
import { chatOf, expectHistory, outline } from './chat.js';
import { piece, served } from './support.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const emit = (type, data) => ({ emit: { type, data } });

/** A client that has just loaded a chat's history, and the function with which it takes up the stream. */
async function reload(api, { id }) {
  const { messages, lastEventId } = (await api.get(`/chat/${id}/messages`)).body;
  const chat = chatOf(api, { id, messages });
  return { chat, lastEventId, resume: () => chat.resumeStream({ headers: { 'Last-Event-ID': lastEventId } }) };
}

test('the history has images, diffs, warnings, discarded text and failed calls as the stream built them', async () => {
  const { api } = await served([
    [
      piece('Void'),
      emit('message.discarded', { messageId: 'm' }),
      emit('file.changed', { path: 'a', change: 'created', diff: '+a' }),
      emit('warning', { code: 'odd', message: 'One' }),
      emit('warning', { code: 'odd', message: 'Two' }),
      emit('tool.completed', { toolCallId: 'c', name: 'read', output: 'No such file', isError: true }),
      'Seen.',
    ],
  ]);
  const chat = chatOf(api);
  const files = [{ type: 'file', mediaType: 'image/png', url: `data:image/png;base64,${PIXEL}` }];
  await chat.sendMessage({ text: 'Look', files });
  expect([chat.error, chat.lastMessage.parts.length]).toEqual([undefined, 7]);
  await expectHistory(api, chat);
});

test('a reload gets the answer so far, and then the rest, even if the turn ends in between', async () => {
  const { step, open } = gate();
  const slow = { toolCallId: 'slow', name: 'task' };
  const done = emit('tool.completed', { ...slow, output: '', isError: false });
  const { api } = await served([[emit('tool.started', slow), piece('One, '), step, piece('two.'), done]]);
  const first = chatOf(api);
  const sending = first.sendMessage({ text: 'Go' });
  await first.shows('One, ');
  const { chat, resume } = await reload(api, first);
  expect(chat.messages).toEqual(first.messages);
  open();
  await sending;
  await resume();
  expect(outline(chat)).toEqual(['task output-available', 'One, two.']);
  expect(chat.messages).toEqual(first.messages);
});

test('an approval that was passed over is closed in the history, and a late click on it runs nothing', async () => {
  const { api, agent } = await served([MAKE, 'Instead.']);
  const chat = chatOf(api);
  await chat.sendMessage({ text: 'Build' });
  const { approval } = chat.lastMessage.parts.at(-1);
  await chat.sendMessage({ text: 'No, do this' });
  const { messages } = (await reload(api, chat)).chat;
  expect(messages[1]).toMatchObject({
    metadata: { status: 'cancelled' },
    parts: [{}, { state: 'output-denied', approval: { approved: false } }],
  });

  await chat.addToolApprovalResponse({ id: approval.id, approved: true });
  await chat.sendMessage();
  expect([chat.error, agent.prompts]).toEqual([undefined, ['Build', 'No, do this']]);
  expect(agent.replies).not.toContainEqual({ type: 'approve' });
  await expectHistory(api, chat);
});

test('an answer that a restart cut in two stays one message, whoever decides its approval', async () => {
  const place = { cwd: scratch(), store: join(scratch(), 'agents.db') };
  const before = await served([MAKE], place);
  const first = chatOf(before.api);
  await first.sendMessage({ text: 'Go' });
  await before.runtime.close();

  const { step, open } = gate();
  const { api, runtime } = await served([[piece('Very '), step, piece('well.')]], place);
  const { turn } = await runtime.respond((await runtime.listRequests())[0].id, { type: 'deny', reason: 'No' });
  await firstEvent(turn, 'message.delta');
  const { chat, resume } = await reload(api, first);
  const plain = chatOf(api, { id: first.id, messages: first.messages });
  const streams = [resume(), plain.resumeStream(), plain.shows('Very ').then(open)];
  await Promise.all(streams);
  expect([chat.messages.length, outline(chat)]).toEqual([2, ['shell output-denied', 'Very well.']]);
  expect(plain.messages).toEqual(chat.messages);
  await expectHistory(api, chat);
});

test('a parked question that a new prompt has passed over is expired', async () => {
  const place = { cwd: scratch(), store: join(scratch(), 'agents.db') };
  const before = await served([{ question: 'Which?' }], place);
  const first = chatOf(before.api);
  const sending = first.sendMessage({ text: 'Go' });
  await first.shows('data-question pending');
  await Promise.all([before.runtime.close(), sending]);

  const { api } = await served(['Other.'], place);
  const { chat } = await reload(api, first);
  expect(outline(chat)).toEqual(['data-question parked']);
  await chat.sendMessage({ text: 'Never mind' });
  expect((await reload(api, first)).chat.messages[1].parts.at(-1).data.status).toBe('expired');
});
