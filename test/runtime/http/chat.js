import { EventEmitter, once } from 'node:events';
import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  validateUIMessages,
} from 'ai';
import { expect } from 'vitest';
import { TOKEN } from './support.js';

/** The parts of a chat's last message, in a few words each. */
export function outline(chat) {
  return chat.lastMessage.parts
    .filter(({ type }) => type !== 'step-start')
    .map((part) => part.text ?? `${part.toolName ?? part.type} ${part.state ?? part.data.status}`);
}

/** Expects a chat's history to be what its client holds, and to pass the AI SDK's own check of stored messages. */
export async function expectHistory(api, chat) {
  const { body } = await api.get(`/chat/${chat.id}/messages`);
  expect(body).toEqual({ messages: chat.messages });
  await validateUIMessages({ messages: body.messages });
}

/** The AI SDK's client, as `useChat` sets it up, with plain state in place of React's. */
export function chatOf(api, { id, messages = [], token = TOKEN, agent = 'scripted' } = {}) {
  const changes = new EventEmitter();
  const state = {
    status: 'ready',
    messages: structuredClone(messages),
    snapshot: structuredClone,
    pushMessage: (message) => state.replaceMessage(state.messages.length, message),
    popMessage: () => state.messages.pop(),
    replaceMessage(index, message) {
      state.messages = state.messages.toSpliced(index, 1, structuredClone(message));
      changes.emit('change');
    },
  };
  const transport = new DefaultChatTransport({
    api: `${api.origin}/api/chat`,
    fetch: api.fetch,
    headers: { authorization: `Bearer ${token}` },
    body: { agent },
  });
  const chat = new AbstractChat({
    ...{ id, state, transport },
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onFinish: () => changes.emit('finish'),
  });
  return Object.assign(chat, {
    async shows(part) {
      while (!chat.lastMessage || !outline(chat).includes(part)) await once(changes, 'change');
    },
    /** Decides the open approval, and waits for the response that the client then asks for by itself. */
    async decide(decision) {
      const { approval } = chat.lastMessage.parts.findLast((part) => part.state === 'approval-requested');
      await Promise.all([once(changes, 'finish'), chat.addToolApprovalResponse({ id: approval.id, ...decision })]);
    },
  });
}
