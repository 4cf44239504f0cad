import { z } from 'zod';
import { type ConversationTransfer, MAX_CONVERSATION_BYTES, ReinsError } from '../../machines/contract/index.js';
import { type Client, Refusal, route } from './client.js';
import { dataOf } from './frames.js';

const Message = z.looseObject({ id: z.string() });
const Export = dataOf(z.object({ messages: z.array(Message) }));

/** Moves conversations, one message a line, in and out of the database that opencode also keeps its logins in. */
export function transferOf(client: Client, cwd: string, place: string): ConversationTransfer {
  async function messagesOf(id: string): Promise<z.output<typeof Message>[] | undefined> {
    const path = route`/experimental/session/${id}/export`;
    const exported = await client.read(Export, 'GET', path, undefined, MAX_CONVERSATION_BYTES).catch((error) => {
      if (error.code === 'frame_too_large')
        throw new ReinsError('frame_too_large', `Its export is over ${MAX_CONVERSATION_BYTES >> 20} MiB.`);
      if (!(error instanceof Refusal && error.status < 500)) throw error;
    });
    return exported?.messages;
  }

  return {
    place,
    isPrompt: ({ type }) => type === 'user',
    async remove(id) {
      if (await messagesOf(id)) await client.call('DELETE', route`/session/${id}`);
    },
    export: async (id) => (await messagesOf(id))?.map((message) => `${JSON.stringify(message)}\n`).join(''),
    async import(id, text) {
      const messages = text.split('\n').flatMap((line) => (line ? Message.parse(JSON.parse(line)) : []));
      const own = await messagesOf(id);
      if (own && hasAll(own, messages)) return false;
      // A branch keeps what the copy does not have.
      if (own && !hasAll(messages, own)) await client.call('POST', route`/session/${id}/fork`, {});
      if (own) await client.call('DELETE', route`/session/${id}`);
      await client.call('POST', '/experimental/session/import', {
        info: infoOf(id, cwd),
        messages,
        location: { directory: cwd },
      });
      return true;
    },
  };
}

/** By id, as opencode may change an old message. */
function hasAll(messages: { id: string }[], wanted: { id: string }[]): boolean {
  const ids = new Set(messages.map(({ id }) => id));
  return wanted.every(({ id }) => ids.has(id));
}

/** Each launch sets the rest: the agent, the rules and the model. */
function infoOf(id: string, directory: string): object {
  const tokens = { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } };
  const time = { created: Date.now(), updated: Date.now() };
  return { id, projectID: 'global', title: 'Reins', cost: 0, tokens, time, location: { directory } };
}
