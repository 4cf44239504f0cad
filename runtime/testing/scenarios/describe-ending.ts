import { delayOf, type Move } from '../../../machines/graph/index.js';
import type { StopReason, TurnCause, TurnMachineOutput } from '../../../machines/index.js';

const CAUSES: Record<TurnCause, string> = {
  completed: 'the agent finishes',
  stopped: 'the agent stops',
  agent_failed: 'the agent reports a failure',
  rejected: 'the agent refuses the prompt',
  redacted: 'the stored prompt has lost a credential',
  requeued: 'the turn is left for the next owner',
  retracted: 'the turn is not accepted',
  not_stored: 'the turn cannot be stored',
  invalid_output: 'the answer does not fit its schema',
  steer_uncertain: 'a steer may not have arrived',
  not_woken: 'the agent cannot be woken',
  not_checkpointed: 'the files cannot be recorded',
  unaffordable: 'its budget is spent',
  parked: 'its request is parked',
  limited: 'a usage limit is reached',
  limit_outlasted: 'a usage limit does not lift in time',
  closed: 'the runtime closes',
  lost: 'the agent crashes',
  admission_uncertain: 'the prompt may not have arrived',
  answer_uncertain: 'a response may not have arrived',
  cancel_uncertain: 'the agent may not have stopped',
};

const STOPS: Record<StopReason, string> = {
  caller: 'a cancel',
  turn: 'the turn timeout',
  silence: 'the silence timeout',
  request: 'the request timeout',
  budget: 'a spent budget',
};

/** Endings that a caller can tell apart get different words. */
export function describeEnding({ status, cause, stop }: TurnMachineOutput, prompted: boolean, last: Move): string {
  if (cause === 'stopped' && !prompted) return `${status}: a cancel comes before the prompt is sent`;
  const how = cause.endsWith('uncertain') ? (delayOf(last.event) ? ' (no reply)' : ' (an error)') : '';
  const unasked = cause === 'agent_failed' && last.event.status === 'aborted';
  const what = unasked ? 'the agent stops unasked' : CAUSES[cause];
  const when = stop ? ` after ${STOPS[stop]}` : prompted || cause === 'not_stored' ? '' : ' before the prompt is sent';
  return `${status}: ${what}${how}${when}`;
}
