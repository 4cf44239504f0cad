import { z } from 'zod';
import { type PromptPart, ReinsError, type Turn, type TurnOptions } from '../../index.js';
import type { AnySession } from '../any-session.js';
import { absent, check } from '../errors.js';
import { cursorOf, resumable } from '../follow.js';
import { jsonReply, listPieces, withList } from '../json-pieces.js';
import { route, type Scope } from '../route.js';
import { cancellation, name, newSession, type SessionBody } from '../schemas.js';
import { firstTurnOf } from './answer.js';
import { chatHistory, historyOf, turnAfter } from './history.js';
import { messageStream } from './message-stream.js';

const part = z.object({
  type: z.string(),
  text: z.string().optional(),
  url: z.string().optional(),
  state: z.string().optional(),
  approval: z.object({ id: z.string(), approved: z.boolean().optional(), reason: z.string().optional() }).optional(),
});

const uiMessage = z.object({ id: name, role: z.enum(['user', 'assistant']), parts: z.array(part) });

const chatBody = newSession.omit({ threadId: true, workspace: true, rules: true }).extend({
  id: name.describe("The chat's id, which is its session's threadId."),
  messages: z.array(z.unknown()).min(1).describe('UI messages. Only the last is read: the agent has the others.'),
  trigger: z.enum(['submit-message', 'regenerate-message']).optional(),
  messageId: z.string().optional(),
});

const answerId = z.object({ id: z.string(), role: z.literal('assistant') });

type UiMessage = z.infer<typeof uiMessage>;

const STREAM = "The AI SDK's UI message stream, up to the end of the turn or its next approval.";

/** The endpoint for the AI SDK's `useChat`. */
export const chatRoutes = [
  route({
    name: 'chat',
    method: 'post',
    path: '/chat',
    summary: 'Send a message or a decision from useChat',
    body: chatBody,
    reply: STREAM,
    async handle(scope, { body }) {
      if (body.trigger === 'regenerate-message') {
        throw new ReinsError(
          'unsupported',
          "An agent's work cannot be taken back and regenerated. Send a new message.",
        );
      }
      // A decision names its message, which later ones may follow.
      const named = body.messages.find((message) => answerId.safeParse(message).data?.id === (body.messageId ?? null));
      const last = check(uiMessage, named ?? body.messages.at(-1), 'last message');
      return last.role === 'user' ? prompt(scope, body, last) : decide(scope, body.id, last);
    },
  }),
  route({
    name: 'getChatMessages',
    method: 'get',
    path: '/chat/{id}/messages',
    summary: "Read a chat's history as UI messages. A chat that has not begun has none",
    reply: chatHistory,
    async handle(scope, { params, request }) {
      const [session] = await scope.sessions.list({ threadId: params.id, limit: 1 });
      if (!session) return { messages: [] };
      const { messages, lastEventId } = await historyOf(scope, session.id, request.signal);
      return jsonReply(withList({ lastEventId }, 'messages', await listPieces(messages)));
    },
  }),
  route({
    name: 'resumeChat',
    method: 'get',
    path: '/chat/{id}/stream',
    summary: "Replay and follow a chat's running turn, or the first after Last-Event-ID. It is a 204 if there is none",
    headers: resumable.headers,
    reply: STREAM,
    async handle(scope, { params, request }) {
      const [session] = await scope.sessions.list({ threadId: params.id, limit: 1 });
      const id = session && (await turnToResume(scope, session, request));
      return id ? messageStream(scope, { sessionId: session.id, id }) : new Response(null, { status: 204 });
    },
  }),
  route({
    name: 'cancelChat',
    method: 'post',
    path: '/chat/{id}/cancel',
    summary: "Ask the agent to stop a chat's turn",
    reply: cancellation,
    // It takes its place behind a message that is still starting the session, or that message's turn would run on.
    handle: ({ sessions }, { params }) =>
      sessions.inThread(params.id, async (session) => ({
        cancelling: session?.turnId !== undefined && (await (await sessions.turn(session.id, session.turnId)).cancel()),
      })),
  }),
];

/** A turn may end between the reading of the history and this call, and its client still needs the rest. */
async function turnToResume(scope: Scope, session: SessionBody, request: Request): Promise<string | undefined> {
  const after = await cursorOf(scope, session.id, request);
  const view = await scope.runtime.viewSession(session.id);
  if (after !== undefined) return turnAfter(view, after);
  return session.live && session.turnId !== undefined ? firstTurnOf(view, session.turnId) : undefined;
}

async function prompt(scope: Scope, body: z.infer<typeof chatBody>, message: UiMessage): Promise<Response> {
  const { sessions } = scope;
  const { id: threadId, messages: _messages, trigger: _trigger, messageId: _messageId, ...given } = body;
  const { agent, cwd, model, permissions, onUsageLimit } = given;
  const parts = message.parts.flatMap(promptPartOf);
  const turn = await sessions.inThread(threadId, async (latest) => {
    const info = latest ?? (await sessions.start({ ...given, threadId }));
    if (info.agent !== agent)
      throw new ReinsError('conflict', `This chat is with "${info.agent}". Start a new one for another agent.`);
    const options = { id: message.id, permissions, onUsageLimit, model: model === info.model ? undefined : model };
    return supersede(await sessions.open(info.id, cwd), parts, { ...options, detached: true });
  });
  return messageStream(scope, turn);
}

/**
 * Sends a message in place of the turn that runs: its client has stopped reading that one, or passed over its approval.
 * A message that is refused, or is only sent again, cancels nothing.
 */
async function supersede(session: AnySession, parts: PromptPart[], options: TurnOptions): Promise<Turn> {
  return session.send(parts, { ...options, whenBusy: 'reject' }).catch(async (error: ReinsError) => {
    if (error.code !== 'turn_in_progress' || error.turnId === undefined) throw error;
    const earlier = await session.turn(error.turnId);
    const turn = await session.send(parts, { ...options, whenBusy: 'queue' });
    await earlier.cancel();
    // Until it has ended, a cancel of the chat would reach it rather than this one.
    await earlier.outcome();
    return turn;
  });
}

function promptPartOf({ type, text = '', url = '' }: z.infer<typeof part>): PromptPart[] {
  if (type !== 'file') return type === 'text' ? [text] : [];
  const [prefix] = /^data:[^,]*;base64,/.exec(url) ?? [];
  if (prefix) return [{ type: 'image', data: url.slice(prefix.length) }];
  throw new ReinsError('unsupported', 'This server fetches no file. Attach an image as a base64 data URL.');
}

async function decide(scope: Scope, threadId: string, { parts }: UiMessage): Promise<Response> {
  const { runtime, sessions } = scope;
  const { approval } = parts.findLast(({ state }) => state === 'approval-responded') ?? {};
  if (!approval) {
    throw new ReinsError('invalid_options', "The last message must be the user's, or have a decision on an approval.");
  }
  const { id, approved, reason } = approval;
  const request = await sessions.request(id);
  const { kind, sessionId, turnId } = request;
  if (kind !== 'approval' || (await sessions.get(sessionId)).threadId !== threadId) throw absent('request', id);
  await sessions.checkDrivable(sessionId);
  if (approved) scope.budgets.checkApprovable(request);
  await runtime.respond(id, approved ? { type: 'approve' } : { type: 'deny', reason }).catch((error: ReinsError) => {
    // It was settled elsewhere, and the rest of the turn shows how.
    if (error.code !== 'already_resolved' && error.code !== 'request_expired') throw error;
  });
  return messageStream(scope, { sessionId, id: turnId }, id);
}
