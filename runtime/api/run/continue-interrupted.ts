import { NO_USAGE, ReinsError, totalUsage, type Usage } from '../../../machines/contract/index.js';
import type { TurnSource } from '../../core/events/sources.js';
import type { PreparedTurn } from '../../core/options/turn-options.js';
import { toolReport } from '../../core/requests/tool-report.js';
import { cancellableOutcome, Turn } from '../turn.js';
import { askAgain } from './ask-again.js';
import { type InterruptedWork, interruptedWorkOf, successorId } from './interrupted-work.js';
import type { RunSession } from './run-session.js';

const PREFACE =
  'Your work on the task below was interrupted, and your last step may or may not have taken effect. ' +
  'Check what is done already, repeat none of it, and finish the task.\n\n';

/** The last turn of some work, and what the turns before it used. */
export interface LastTurn<Output> {
  turn: Turn<Output>;
  earlierUsage: Usage[];
}

/**
 * Takes up a turn whenever it is interrupted, for as long as its session is open. `onTurn` gets each turn after the first
 * before it is waited for. An error has the usage so far.
 */
export async function continueInterrupted<Output>(
  session: RunSession,
  first: Turn<Output>,
  prepared: PreparedTurn,
  onTurn: (turn: Turn, earlierUsage: Usage[]) => void,
): Promise<LastTurn<Output>> {
  const { store } = session.services;
  const workNow = async (): Promise<InterruptedWork | undefined> => {
    await session.synced();
    const stored = await store.turn(session.id, first.id);
    return stored && interruptedWorkOf(store, session.id, stored);
  };
  const { input } = prepared;
  const ofSameWork = input.budget ? { ...prepared, input: { ...input, firstTurnId: first.id } } : prepared;
  let last: LastTurn<Output> = { turn: first, earlierUsage: [] };
  const takeUp = async ({ turn, earlierUsage, needs }: InterruptedWork): Promise<LastTurn<Output> | undefined> => {
    if (!needs || turn.id !== last.turn.id) {
      const source = await session.synced();
      const found: TurnSource | undefined = await source.findTurn(turn.id);
      return found && { turn: new Turn(source, found, prepared.schema), earlierUsage };
    }
    const usedSoFar = [...earlierUsage, turn.end?.outcome.usage ?? NO_USAGE];
    const withUsage = (error: unknown): never => {
      throw error instanceof ReinsError ? error.with({ usage: totalUsage(usedSoFar) }) : error;
    };
    if (needs === 'prompt') {
      const { seq } = (await store.turn(session.id, first.id)) ?? turn;
      const report = await toolReport(store, session.id, [seq, turn.end?.seq ?? seq]);
      const next = session.send<Output>(Promise.resolve(promptAfter(turn.id, ofSameWork, report)));
      return { turn: await next.catch(withUsage), earlierUsage: usedSoFar };
    }
    await askAgain(session, needs, prepared).catch(withUsage);
    const after = await workNow();
    return after && takeUp({ ...after, needs: undefined });
  };

  // A turn that a response began has no signal of its own, so the caller's is passed on.
  while ((await cancellableOutcome(last.turn, prepared.signal)).status === 'interrupted' && !session.isEnding()) {
    const now = await workNow();
    const next = now && (await takeUp(now));
    if (!next || next.turn.id === last.turn.id) break;
    last = next;
    onTurn(last.turn, last.earlierUsage);
  }
  return last;
}

/** It quotes the task, since nothing shows that the agent kept the first prompt. */
function promptAfter(turnId: string, prepared: PreparedTurn, report: string): PreparedTurn {
  const preface = report ? `${PREFACE}${report}The task:\n\n` : PREFACE;
  const { prompt, parts } = prepared.input;
  const input = { ...prepared.input, prompt: preface + prompt };
  if (parts) input.parts = [{ type: 'text', text: preface }, ...parts];
  return { ...prepared, id: successorId(turnId), input };
}
