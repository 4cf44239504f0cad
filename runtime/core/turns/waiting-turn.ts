import { initialTransition, transition } from 'xstate';
import { turnMachine } from '../../../machines/charts/turn-machine.js';
import type { TurnEvent, TurnMachineInput } from '../../../machines/charts/turn-types.js';
import type { TurnMachineOutput } from '../../../machines/charts/turn-verdict.js';
import { DEFAULT_TIMEOUTS, NO_USAGE, type OutcomeData, type TurnEnd } from '../../../machines/contract/index.js';
import { turnError } from './turn-error.js';

const UNOWNED = { timeouts: DEFAULT_TIMEOUTS, mustStore: true, mustConfirm: false, asleep: true, idleMs: 0 };

/** A waiting turn has no actor, so that a long queue is cheap. The chart alone says whether an event ends it, and how. */
export function verdictOfWaiting(
  input: Omit<TurnMachineInput, 'route'>,
  event: TurnEvent,
): TurnMachineOutput | undefined {
  const [queued] = initialTransition(turnMachine, { ...input, route: 'queued' });
  return transition(turnMachine, queued, event)[0].output;
}

/** What a cancel or a close makes of a stored turn whose session nobody holds. The store adds what it had used. */
export function outcomeOfUnowned(type: 'cancel' | 'close', promptSent = false): OutcomeData {
  const verdict = verdictOfWaiting(UNOWNED, { type, keepsQueue: false }) as TurnMachineOutput;
  const error = turnError(verdict, { promptSent, timeouts: UNOWNED.timeouts })?.toJSON();
  return { status: verdict.status as TurnEnd, text: '', usage: NO_USAGE, denied: [], ...(error && { error }) };
}
