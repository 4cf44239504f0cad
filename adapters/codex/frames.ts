import { z } from 'zod';
import { loose } from '../shared/loose.js';

function frame<M extends string, S extends z.ZodRawShape>(
  method: M,
  params: S,
): z.ZodObject<{ method: z.ZodLiteral<M>; params: z.ZodObject<S> }> {
  return z.object({ method: z.literal(method), params: z.object(params) });
}

const id = z.string();
const text = loose(z.string());
const count = loose(z.number());
const object = z.record(z.string(), z.unknown());

const Change = z.object({
  path: z.string(),
  kind: z.object({ type: z.enum(['add', 'delete', 'update']), move_path: z.string().nullish() }),
  diff: z.string(),
});

/** One file of a patch. `diff` is the file's text for an `add` or a `delete`, and bare hunks for an `update`. */
export type Change = z.output<typeof Change>;

/** Questions that the model asks in a message, without waiting for the answer. */
const AsyncQuestions = z.array(z.object({ title: z.string(), options: loose(z.array(z.string())) })).min(1);
export type AsyncQuestions = z.output<typeof AsyncQuestions>;

const Item = z.discriminatedUnion('type', [
  z.object({ type: z.literal(['userMessage', 'contextCompaction']), id }),
  z.object({ type: z.literal('agentMessage'), id, text: z.string(), questions: loose(AsyncQuestions) }),
  z.object({ type: z.literal('reasoning'), id, summary: z.array(z.string()).catch([]) }),
  z.object({
    type: z.literal('commandExecution'),
    id,
    status: text,
    command: id,
    cwd: text,
    aggregatedOutput: text,
    exitCode: count,
  }),
  z.object({ type: z.literal('fileChange'), id, status: text, changes: z.array(Change) }),
  z.object({ type: z.literal('webSearch'), id, query: text, action: loose(z.object({ url: text })) }),
  z.object({
    type: z.literal('subAgentActivity'),
    id,
    kind: z.string(),
    agentThreadId: id,
    agentPath: text,
    model: text,
  }),
  z.object({
    type: z.literal('collabAgentToolCall'),
    id,
    status: text,
    tool: z.string(),
    prompt: text,
    model: text,
    receiverThreadIds: z.array(id).catch([]),
  }),
  z.object({ type: z.literal('imageView'), id, path: z.string() }),
  z.object({
    type: z.literal('mcpToolCall'),
    id,
    status: text,
    server: z.string(),
    tool: z.string(),
    arguments: z.unknown(),
    result: loose(
      z.object({
        content: z.array(z.object({ type: z.string(), text })),
        structuredContent: z.unknown().optional(),
        _meta: loose(object),
      }),
    ),
    error: loose(z.object({ message: z.string() })),
  }),
]);

/** A piece of a turn's work that we know. */
export type Item = z.output<typeof Item>;

const TurnError = z.object({
  message: z.string(),
  additionalDetails: text,
  /** A word, or an object whose one key is the word. */
  codexErrorInfo: loose(z.union([z.string(), z.record(z.string(), z.object({ httpStatusCode: count }))])),
});

/** Why a model call failed. */
export type TurnError = z.output<typeof TurnError>;

const Tokens = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedInputTokens: z.number().catch(0),
  cacheWriteInputTokens: z.number().catch(0),
});
const Window = loose(z.object({ usedPercent: z.number(), resetsAt: count }));
const Credits = loose(z.object({ hasCredits: z.boolean() }));
const delta = { itemId: id, delta: z.string() };

const Notice = z.discriminatedUnion('method', [
  frame('turn/started', {}),
  frame('turn/completed', { turn: z.object({ status: text, error: loose(TurnError) }) }),
  frame('item/started', { item: Item }),
  frame('item/completed', { item: Item }),
  frame('item/agentMessage/delta', delta),
  frame('item/reasoning/summaryTextDelta', delta),
  frame('item/reasoning/textDelta', delta),
  frame('item/reasoning/summaryPartAdded', { itemId: id }),
  frame('item/commandExecution/outputDelta', delta),
  frame('item/mcpToolCall/progress', { itemId: id, message: z.string() }),
  frame('thread/tokenUsage/updated', { tokenUsage: z.object({ total: Tokens, last: Tokens }) }),
  frame('rawResponse/completed', { usage: Tokens }),
  frame('account/rateLimits/updated', {
    rateLimits: z.object({ limitId: text, primary: Window, secondary: Window, credits: Credits }),
  }),
  frame('serverRequest/resolved', { requestId: z.union([z.string(), z.number()]) }),
  frame('error', { error: TurnError, willRetry: z.boolean() }),
  frame('model/rerouted', { fromModel: z.string(), toModel: z.string() }),
  frame('warning', { message: z.string() }),
  frame('configWarning', { summary: z.string() }),
]);

/** A notification that we know, or those of one method. */
export type Notice<M = string> = Extract<z.output<typeof Notice>, { method: M }>;

/** Reads a notification. One that we do not know gives `undefined`. */
export function parseNotice(raw: unknown): Notice | undefined {
  return Notice.safeParse(raw).data;
}

const ServerRequest = z.discriminatedUnion('method', [
  frame('item/commandExecution/requestApproval', {
    itemId: id,
    command: text,
    cwd: text,
    reason: text,
    networkApprovalContext: loose(z.object({ host: z.string(), protocol: z.string() })),
  }),
  frame('item/fileChange/requestApproval', { itemId: id, reason: text }),
  frame('item/permissions/requestApproval', { itemId: id, reason: text, permissions: object }),
  frame('item/tool/requestUserInput', {
    questions: z.array(
      z.object({
        id,
        question: z.string(),
        isOther: z.boolean().catch(true),
        options: loose(z.array(z.object({ label: z.string(), description: text })).min(1)),
      }),
    ),
  }),
  frame('mcpServer/elicitation/request', {
    serverName: z.string(),
    message: z.string(),
    url: text,
    requestedSchema: loose(object),
    _meta: loose(z.object({ codex_approval_kind: text, tool_name: text, tool_params: z.unknown().optional() })),
  }),
]);

/** A request of Codex's that we know, or those of one method. */
export type ServerRequest<M = string> = Extract<z.output<typeof ServerRequest>, { method: M }>;

/** Reads a request. One that we do not know gives `undefined`. */
export function parseRequest(raw: unknown): ServerRequest | undefined {
  return ServerRequest.safeParse(raw).data;
}

const Address = z.object({ threadId: text, turnId: text, turn: loose(z.object({ id })) }).catch({});

/** The thread and the run that a frame concerns. */
export interface Address {
  threadId?: string;
  turnId?: string;
}

/** The thread and the turn that any frame's parameters name, known or not. */
export function addressOf(params: unknown): Address {
  const { threadId, turnId, turn } = Address.parse(params);
  return { threadId, turnId: turnId ?? turn?.id };
}
