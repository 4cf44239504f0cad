import type { LiveSessions } from '../live-sessions.js';
import { onAbort } from '../on-abort.js';
import type { PreparedTurn } from '../options/turn-options.js';
import { liveSource } from '../reading/live-source.js';
import type { TurnSource } from '../reading/sources.js';
import { askAgain } from '../requests/ask-again.js';
import type { SessionDriver } from '../session/session-driver.js';
import { sendTurn } from '../session.js';
import { Turn } from '../turn.js';
import { type Standing, standingOf, successorId } from './standing.js';

const PREFACE =
  'Your work on the task below was interrupted, and your last step may or may not have taken effect. ' +
  'Check what is done already, repeat none of it, and finish the task.\n\n';

/** Takes up a turn whenever it is interrupted, for as long as its session is open. Gives the last turn of that work. */
export async function seeThrough<Output>(
  sessions: LiveSessions,
  session: SessionDriver,
  first: Turn<Output>,
  prepared: PreparedTurn,
): Promise<Turn<Output>> {
  const { store } = sessions.services;
  const standing = async (): Promise<Standing | undefined> => {
    await session.journal.synced();
    const stored = await store.turn(session.id, first.id);
    return stored && standingOf(store, session.id, stored);
  };
  const takeUp = async (): Promise<Turn<Output> | undefined> => {
    let now = await standing();
    if (now?.needs === 'prompt') return sendTurn(session, Promise.resolve(promptAfter(now.turn.id, prepared)));
    if (now?.needs) {
      await askAgain(sessions, session, now.needs, prepared);
      now = await standing();
    }
    const source = liveSource(session);
    const found: TurnSource | undefined = now && (await source.findTurn(now.turn.id));
    return found && new Turn(source, found, prepared.schema);
  };

  let turn = first;
  while ((await isInterrupted(turn, prepared.signal)) && !session.actor.getSnapshot().context.end) {
    const next = sessions.closing.aborted ? undefined : await takeUp();
    if (!next || next.id === turn.id) break;
    turn = next;
  }
  return turn;
}

/** Waits for a turn's end. One that a response began has no signal of its own, so the caller's is passed on. */
async function isInterrupted(turn: Turn, signal: AbortSignal | undefined): Promise<boolean> {
  const cancel = (): void => void turn.cancel().catch(() => {});
  if (signal?.aborted) cancel();
  return (await turn.outcome().finally(onAbort(signal, cancel))).status === 'interrupted';
}

/** It quotes the task, since nothing shows that the agent kept the first prompt. */
function promptAfter(turnId: string, prepared: PreparedTurn): PreparedTurn {
  const { prompt, parts } = prepared.input;
  const input = { ...prepared.input, prompt: PREFACE + prompt };
  if (parts) input.parts = [{ type: 'text', text: PREFACE }, ...parts];
  return { ...prepared, id: successorId(turnId), input };
}
