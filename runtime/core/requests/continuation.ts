import { isDeepStrictEqual } from 'node:util';
import type { ApprovalAsk, Denial, Request, Response, TurnInput } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import { defined } from '../options/parse.js';
import { asOnceReported } from '../session/permissions.js';
import { GO_ON } from '../turns/attempts.js';
import { withPreface } from '../turns/turn-input.js';
import { workReport } from '../turns/work-report.js';

/** The turn that takes up a parked request's own, under the same options. */
export async function continuationOf(store: Store, request: Request, response: Response): Promise<TurnInput> {
  const { sessionId, turnId } = request;
  const { input: interrupted = { prompt: '' }, seq = 0, end } = (await store.turn(sessionId, turnId)) ?? {};
  const { tools, steers } = await workReport(store, sessionId, [seq, end?.seq ?? seq], request);
  const { prompt: _prompt, parts: _parts, origin: _origin, redacted: _redacted, takesUp: _, ...options } = interrupted;
  const firstTurnId = options.budget && (options.firstTurnId ?? request.turnId);
  const text = isRaise(request)
    ? taskAgain(interrupted, steers)
    : { prompt: tools + steers + promptFor(request, response) };
  return defined({ ...options, ...text, firstTurnId, continues: { request, response } });
}

/** A turn that waited for its budget may never have sent its prompt. */
function taskAgain({ prompt, parts, redacted, continues }: TurnInput, steers: string): TurnInput {
  const task = { prompt, parts, redacted };
  const again = continues && isRaise(continues.request) ? task : withPreface(GO_ON, task);
  return steers ? withPreface(steers.trimEnd(), again) : again;
}

function isRaise(request: Request): boolean {
  return request.kind === 'approval' && request.budget !== undefined;
}

/** The denial that a continuation was started by, if it was. */
export function lateDenials({ continues }: TurnInput): Denial[] {
  const { request, response } = continues ?? {};
  if (request?.kind !== 'approval' || request.budget || response?.type !== 'deny') return [];
  return [{ tool: request.tool, action: request.action, reason: response.reason }];
}

/** Whether the agent asks for exactly what was approved. */
export function isSameAction(approved: ApprovalAsk, asked: ApprovalAsk): boolean {
  const essence = ({ tool, input, action }: ApprovalAsk): unknown => {
    const { type, command, url, diff, paths = [] } = action;
    const isSpelledOut = command !== undefined || diff !== undefined || (type === 'read' && paths.length > 0);
    return JSON.parse(
      JSON.stringify([type, command, url, diff, paths.toSorted(), isSpelledOut ? null : [tool, input]]),
    );
  };
  return [asked, asOnceReported(asked)].some((form) => isDeepStrictEqual(essence(approved), essence(form)));
}

function promptFor(request: Request, response: Response): string {
  const subject =
    request.kind === 'question'
      ? `answers to these questions:\n${JSON.stringify(request.questions.map(({ id, text }) => ({ id, text })))}`
      : `approval of this call, which has not run:\n${JSON.stringify({ tool: request.tool, input: request.input ?? request.action })}`;
  return `Your work was interrupted while you waited for ${subject}\n\n${verdictOf(response)}`;
}

function verdictOf(response: Response): string {
  if (response.type === 'approve') return 'It is now approved. Make exactly that call again, and then finish the task.';
  if (response.type === 'answer')
    return `The answers, by id: ${JSON.stringify(response.answers)}\nNow finish the task.`;
  const reason = response.type === 'deny' && response.reason ? ` The reason: ${response.reason}\n` : ' ';
  return `It is denied.${reason}Finish the task without it.`;
}
