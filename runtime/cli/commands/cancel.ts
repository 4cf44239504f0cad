import type { Command } from 'commander';
import { ASK_KIND } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { findSession, idWord } from '../ids.js';
import { reportError } from '../report-error.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { type About, define } from './define.js';

const ABOUT: About = {
  summary: "cancel a session's turn",
  description:
    "Cancel a session's running turn, whoever has it open, and wait until the agent has stopped. With none running, " +
    'it cancels the first queued turn, or else dismisses the parked requests.',
  examples: ['reins cancel 3f2a'],
};

/** Adds `reins cancel`. */
export function addCancelCommand(program: Command): void {
  define(program, 'cancel <session>', ABOUT).action((id: string, flags: CommonFlags) =>
    withRuntime(flags, (context) => context.stop.race(context.screen.during('Cancelling', cancel(context, id)))),
  );
}

async function cancel({ runtime, screen }: Context, given: string): Promise<number> {
  const { id, kind, turnId } = await findSession(runtime, given);
  const work = kind === ASK_KIND ? 'question' : 'turn';
  if (turnId === undefined) {
    const parked = await runtime.listRequests({ sessionId: id, status: 'parked' });
    for (const request of parked) {
      await runtime.respond(request.id, { type: 'cancel' });
      screen.note(`Dismissed the parked request ${idWord(request.id)}.`);
    }
    if (parked.length === 0) screen.note(`Session ${idWord(id)} has no ${work} to cancel.`);
    return EXIT.completed;
  }
  const turn = await (await runtime.viewSession(id)).turn(turnId);
  await turn.cancel();
  const { status, error } = await turn.outcome();
  screen.note(
    status === 'cancelled' ? `Cancelled the ${work} of session ${idWord(id)}.` : `The ${work} ended as ${status}.`,
  );
  if (error) reportError(screen, error);
  return error ? EXIT.failed : EXIT.completed;
}
