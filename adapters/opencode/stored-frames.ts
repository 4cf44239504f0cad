import { z } from 'zod';
import type { JsonObject } from '../shared/json-lines.js';
import { type Client, route } from './client.js';
import { dataOf } from './frames.js';

const Fields = z.record(z.string(), z.unknown());
const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  state: z.looseObject({ status: z.string(), input: Fields.catch({}), metadata: Fields.catch({}) }).optional(),
});
const Message = z.looseObject({
  id: z.string(),
  type: z.string(),
  time: z.object({ created: z.number() }),
  content: z.array(Part).catch([]),
  metadata: Fields.catch({}),
});
const Page = z.object({ data: z.array(Message), cursor: z.object({ next: z.string().nullish() }) });
const Children = dataOf(z.array(z.object({ id: z.string(), title: z.string().optional() })));
const List = dataOf(z.array(Fields));

type Part = z.output<typeof Part>;
type Message = z.output<typeof Message>;

/** A page has to fit in one frame, and a message holds the output of its tools. */
const PAGE_SIZE = '10';

/** The requests that wait now, in every session of a folder, as the frames that announced them. */
export async function pendingFrames(client: Client, cwd: string): Promise<JsonObject[]> {
  const permissions = await client.read(List, 'GET', route`/permission/request?location[directory]=${cwd}`);
  const forms = await client.read(List, 'GET', route`/form?location[directory]=${cwd}`);
  return [
    ...permissions.map((data) => ({ type: 'permission.asked', data })),
    ...forms.map((form) => ({ type: 'form.created', data: { form } })),
  ];
}

/**
 * What a session and its sub-agents have done from a time on, as the frames that reported it. The stream has no replay,
 * so they are rebuilt from the stored messages.
 */
export async function storedFrames(client: Client, sessionID: string, since: number): Promise<JsonObject[]> {
  const messages = await messagesSince(client, sessionID, since);
  const children = await childrenOf(client, sessionID, messages);
  const frames: JsonObject[] = [];

  for (const { id, type, content, ...rest } of messages) {
    const add = (name: string, data: object): void => {
      frames.push({ type: `session.${name}`, id, created: rest.time.created, data: { ...data, sessionID } });
    };
    if (type === 'user' || (type === 'synthetic' && rest.metadata.source === 'shell'))
      add('inbox.delivered', { inboxID: id });
    if (type === 'idle') add(`execution.${rest.outcome}`, rest);
    if (type === 'compaction' && rest.status === 'completed') add('compaction.ended', { ...rest, text: rest.summary });
    if (type !== 'assistant') continue;
    for (const part of content) {
      const step = { assistantMessageID: id };
      if (part.type !== 'tool') {
        // A block is stored empty until it has ended.
        const ordinal = content.filter((other) => other.type === part.type).indexOf(part);
        if (part.text) add(`${part.type}.ended`, { ...step, ordinal, text: part.text });
        continue;
      }
      const call = { ...part.state, ...step, id: part.id };
      const child = children.get(part);
      add('tool.input.started', { ...step, id: part.id, name: part.name });
      if (call.status !== 'streaming') add('tool.called', call);
      if (child) {
        add('tool.progress', { ...call, metadata: { sessionID: child } });
        frames.push(...(await storedFrames(client, child, since)));
      }
      if (call.status === 'completed') add('tool.success', call);
      if (call.status === 'error') add('tool.failed', call);
    }
    add('step.ended', { ...rest, assistantMessageID: id });
  }
  return frames;
}

/** A session's messages from a time on, oldest first. */
export async function messagesSince(client: Client, sessionID: string, since: number): Promise<Message[]> {
  const newestFirst: Message[] = [];
  const path = route`/session/${sessionID}/message?limit=${PAGE_SIZE}`;
  for (let query = ''; ; ) {
    const { data, cursor } = await client.read(Page, 'GET', path + query);
    const recent = data.filter(({ time }) => time.created >= since);
    newestFirst.push(...recent);
    if (!cursor.next || data.length === 0 || recent.length < data.length) return newestFirst.reverse();
    query = route`&cursor=${cursor.next}`;
  }
}

/** The session of each sub-agent call. A call stores it only with its result, so until then its title has to tell. */
async function childrenOf(client: Client, sessionID: string, messages: Message[]): Promise<Map<Part, string>> {
  const calls = messages.flatMap(({ content }) => content).filter(({ name }) => name === 'subagent');
  const found = new Map<Part, string>();
  if (calls.length === 0) return found;
  const newestFirst = await client.read(Children, 'GET', route`/session?parentID=${sessionID}&order=desc`);
  for (const call of calls) {
    const named = call.state?.metadata.sessionID ?? call.state?.input.sessionID;
    if (newestFirst.some(({ id }) => id === named)) found.set(call, String(named));
  }
  for (const call of calls.toReversed().filter((other) => !found.has(other))) {
    const taken = [...found.values()];
    const child = newestFirst.find(({ id, title }) => title === call.state?.input.description && !taken.includes(id));
    if (child) found.set(call, child.id);
  }
  return found;
}
