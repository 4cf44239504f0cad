import { z } from 'zod';
import type { JsonObject } from '../shared/json-lines.js';
import { loose } from '../shared/loose.js';

const text = loose(z.string());
const count = z.number().catch(0);

const ToolInput = z.record(z.string(), z.unknown()).catch({});

/** The input of a tool call. */
export type ToolInput = z.output<typeof ToolInput>;

const AgentError = z
  .object({
    type: z.string(),
    message: z.string(),
    status: loose(z.number()),
    retryAfterMs: loose(z.number()),
    response: loose(z.object({ body: text })),
  })
  .catch({ type: 'unknown', message: 'no reason given' });

/** Why a tool, a model call or an execution failed. */
export type AgentError = z.output<typeof AgentError>;

const Tokens = z.object({
  input: count,
  output: count,
  reasoning: count,
  cache: z.object({ read: count, write: count }),
});

const FileChange = z.object({ file: z.string(), patch: z.string(), status: text });

const Permission = z.object({
  id: z.string(),
  sessionID: z.string(),
  action: z.string().catch(''),
  resources: z.array(z.string()).catch([]),
  metadata: loose(z.object({ input: loose(ToolInput), files: loose(z.array(FileChange)), askRule: text })),
  source: loose(z.object({ messageID: z.string(), id: z.string() })),
});

/** A request for permission. */
export type Permission = z.output<typeof Permission>;

const Field = z.object({
  key: z.string(),
  type: z.enum(['string', 'multiselect']),
  title: text,
  description: text,
  options: loose(z.array(z.object({ value: z.string(), label: z.string(), description: text }))),
  custom: loose(z.boolean()),
});

const Form = z.object({
  id: z.string(),
  sessionID: z.string(),
  metadata: loose(z.object({ kind: text })),
  fields: loose(z.array(Field)),
});

/** A request for answers. */
export type Form = z.output<typeof Form>;

const session = { sessionID: z.string() };
const step = { ...session, assistantMessageID: z.string() };
const block = { ...step, ordinal: z.number() };
const call = { ...step, id: z.string() };
const spent = { tokens: loose(Tokens), cost: count };
const content = z.array(z.object({ type: z.string(), text })).catch([]);

function frame<const Type extends string, Data extends z.ZodRawShape>(types: Type[], data: Data) {
  return z.object({ type: z.literal(types), id: text, created: count, data: z.object(data) });
}

const Frame = z.discriminatedUnion('type', [
  frame(['session.inbox.enqueued', 'session.inbox.delivered'], { ...session, inboxID: z.string() }),
  frame(['session.execution.succeeded'], session),
  frame(['session.execution.interrupted'], session),
  frame(['session.execution.failed'], { ...session, error: AgentError }),
  frame(['session.step.started'], { ...step, model: z.object({ providerID: z.string(), id: z.string() }) }),
  frame(['session.step.ended', 'session.step.failed'], { ...step, ...spent, finish: text }),
  frame(['session.text.started', 'session.reasoning.started'], block),
  frame(['session.text.delta', 'session.reasoning.delta'], { ...block, delta: z.string() }),
  frame(['session.text.ended', 'session.reasoning.ended'], { ...block, text: z.string() }),
  frame(['session.tool.input.started'], { ...call, name: z.string() }),
  frame(['session.tool.input.delta'], { ...call, delta: z.string() }),
  frame(['session.tool.called'], { ...call, input: ToolInput }),
  frame(['session.tool.progress'], { ...call, metadata: z.object({ sessionID: text }) }),
  frame(['session.tool.success'], {
    ...call,
    content,
    metadata: loose(z.object({ structuredContent: z.unknown().optional(), outputPath: text })),
  }),
  frame(['session.tool.failed'], { ...call, error: AgentError }),
  frame(['session.retry.scheduled'], { ...session, attempt: z.number(), at: z.number(), error: AgentError }),
  frame(['session.compaction.ended'], { ...session, ...spent, text, reason: loose(z.enum(['auto', 'manual'])) }),
  frame(['permission.asked'], Permission.shape),
  frame(['permission.replied'], { requestID: z.string() }),
  frame(['form.created'], { form: Form }),
  frame(['form.cancelled', 'form.replied'], { id: z.string() }),
  frame(['shell.created'], { info: z.object({ id: z.string(), file: text }) }),
  frame(['shell.exited', 'shell.deleted'], { id: z.string() }),
]);

/** An event that we know, with only the fields in use. */
export type Frame = z.output<typeof Frame>;

/** The frame that ends an execution. */
export type Ending = Extract<Frame, { type: `session.execution.${string}` }>;

/** The data of one type of frame. */
export type DataOf<Type extends Frame['type'], F = Frame> = F extends { type: infer T; data: infer Data }
  ? Type extends T
    ? Data
    : never
  : never;

/** Parses an event. One of an unknown type or shape gives `undefined`. */
export function parseFrame(raw: JsonObject): Frame | undefined {
  return Frame.safeParse(raw).data;
}

/** The answer of most routes: a value under `data`. */
export function dataOf<T>(shape: z.ZodType<T>): z.ZodType<T> {
  return z.object({ data: shape }).transform(({ data }) => data);
}
