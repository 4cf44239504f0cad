import { hostname } from 'node:os';
import { type Command, Option } from 'commander';
import { ReinsError, type Request, type Response } from '../../index.js';
import { parseAnswer } from '../asking/ask-questions.js';
import { askAbout } from '../asking/request-desk.js';
import { EXIT } from '../exit-codes.js';
import { findRequest, findSession, idWord } from '../ids.js';
import { ruleFrom } from '../rule-flags.js';
import { describeRequest } from '../turns/describe-call.js';
import { describeOutcome } from '../turns/describe-outcome.js';
import { describeResponse } from '../turns/transcript-printer.js';
import { TurnWatcher } from '../turns/turn-watcher.js';
import { type CommonFlags, type Context, usageError, withRuntime } from '../with-runtime.js';
import { type About, define, waitOption } from './define.js';

interface Flags extends CommonFlags {
  forSession?: boolean;
  rule?: string;
  reason?: string;
  wait?: boolean;
}

const DECISIONS = `Decisions:
  approve          allow the tool call, or say yes to a program
  deny             refuse it, or decline a question; the agent goes on
  answer TEXT...   one argument for each question: a label, its number, or text
  cancel           refuse, and cancel the turn`;

const ABOUT: About = {
  summary: 'answer an approval or a question',
  description:
    'Answer a request, whoever has its session open. With no decision, it shows the request and asks you. ' +
    'Answering a parked request takes its turn up again: here, unless its own program will.',
  notes: DECISIONS,
  examples: [
    'reins respond 9c1e',
    'reins respond 9c1e approve --for-session',
    "reins respond 9c1e approve --rule 'npm test *'",
    'reins respond 9c1e deny --reason "Use the staging database"',
    'reins respond 9c1e answer Postgres "1, 3"',
  ],
};

/** Adds `reins respond`. */
export function addRespondCommand(program: Command): void {
  define(program, 'respond <request> [decision] [answers...]', ABOUT, [
    new Option('--for-session', 'approve the same action for the rest of the session'),
    new Option('--rule <rule>', 'also allow all that this rule covers for the rest of the session'),
    new Option('--reason <text>', 'tell the agent or the program why it is denied'),
    waitOption(),
  ]).action((id: string, decision: string | undefined, answers: string[], flags: Flags) =>
    withRuntime(flags, async (context) => {
      const request = await findRequest(context.runtime, id);
      if (request.status === 'resolved' || request.status === 'expired') {
        const how = request.status === 'resolved' ? 'has been answered already' : 'has expired';
        const code = request.status === 'resolved' ? 'already_resolved' : 'request_expired';
        throw new ReinsError(code, `That request ${how}. See \`reins show ${idWord(request.sessionId)}\`.`);
      }
      return respond(context, request, await decide(context, request, decision, answers, flags), flags);
    }),
  );
}

async function decide(
  context: Context,
  request: Request,
  decision: string | undefined,
  answers: string[],
  { forSession, rule, reason }: Flags,
): Promise<Response> {
  if (forSession && decision !== 'approve') throw usageError('--for-session goes with approve.');
  if (rule !== undefined && decision !== 'approve') throw usageError('--rule goes with approve.');
  if (reason !== undefined && decision !== 'deny') throw usageError('--reason goes with deny.');
  const positive = request.kind === 'approval' ? 'approve' : 'answer';
  if (decision === undefined && context.screen.canAsk) {
    const response = await askAbout(request, context, context.stop.cancel);
    context.stop.cancel.throwIfAborted();
    return response;
  }
  if (![positive, 'deny', 'cancel'].includes(decision ?? '')) {
    throw usageError(
      `That ${request.kind} takes a decision: ${positive}, deny or cancel. \`reins requests --full\` shows it.`,
    );
  }
  if (decision === 'answer' && request.kind === 'question') {
    const { questions } = request;
    if (answers.length !== questions.length) {
      throw usageError(
        `Give one argument for each question, in quotes: it has ${questions.length}, and got ${answers.length}.`,
      );
    }
    // What is no answer goes on as it is, so that the runtime says what the question takes.
    const entries = questions.map((question, index) => {
      const text = answers[index] as string;
      // A label may itself be a number, and is then not the position of another.
      if (question.options?.some(({ label }) => label === text))
        return [question.id, question.multiple ? [text] : text];
      return [question.id, parseAnswer(question, text.trim()) ?? text];
    });
    return { type: 'answer', answers: Object.fromEntries(entries) };
  }
  if (answers.length > 0) throw usageError(`${decision} takes no more arguments. To say why, use deny --reason.`);
  if (rule !== undefined) return { type: 'approve', scope: 'session', rule: ruleFrom(rule) };
  if (decision === 'approve') return { type: 'approve', scope: forSession ? 'session' : 'once' };
  return decision === 'deny' ? { type: 'deny', reason } : { type: 'cancel' };
}

async function respond(context: Context, request: Request, response: Response, { wait }: Flags): Promise<number> {
  const { runtime, screen, stop } = context;
  const { sessionId } = request;
  const after = await (await runtime.viewSession(sessionId)).lastSeq();
  stop.force.addEventListener('abort', () => void runtime.close());
  const { turn } = await screen.during('Responding', runtime.respond(request.id, response));
  const { cwd, heldBy, permissions, turnId: waiting } = await findSession(runtime, sessionId);
  screen.note(`${describeRequest(request, cwd)} → ${describeResponse(response)}`);
  const isElsewhere = heldBy && (heldBy.pid !== process.pid || heldBy.hostname !== hostname());
  if (turn.id === request.turnId || isElsewhere) return EXIT.completed;
  if (!heldBy && waiting === turn.id) {
    screen.note('The program that began this work goes on with it when it is started again.', 'dim');
    return EXIT.completed;
  }

  // The session was reopened in this process, so leaving now would interrupt that turn, and any queued behind it.
  stop.hasAgent = true;
  const session = await runtime.viewSession(sessionId);
  const watcher = new TurnWatcher(context, {
    session,
    after,
    workspace: cwd,
    permissions,
    format: 'text',
    wait,
  });
  const cancel = (): void =>
    void session
      .turn(session.status.turnId ?? turn.id)
      .then((active) => active.cancel())
      .catch(() => {});
  stop.cancel.addEventListener('abort', cancel);
  if (stop.cancel.aborted) cancel();
  let code: number = EXIT.completed;
  for (
    let began = performance.now(), end = await watcher.watch();
    end;
    began = performance.now(), end = await watcher.watch()
  ) {
    const { error, ...outcome } = end.data;
    screen.note(`\n${describeOutcome(outcome, performance.now() - began)}`, 'dim');
    // A continuation lists first the denial that began it, which is no news here.
    const isOwn = end.turnId === turn.id && request.kind === 'approval' && response.type === 'deny';
    const denied = outcome.denied.slice(isOwn ? 1 : 0);
    code = (await watcher.conclude({ ...outcome, denied, error: error && ReinsError.fromJSON(error) })) || code;
    if (stop.cancel.aborted) break;
  }
  return code;
}
