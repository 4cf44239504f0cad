import type { TurnEnd } from '../contract/events.js';

/** Who, which timeout or what else asked the agent to stop. */
export type StopReason = 'caller' | 'turn' | 'silence' | 'request' | 'budget';

/** Every cause of a turn's end, with the final state that it leads to. */
const FINAL_STATES = {
  completed: 'completed',
  stopped: 'failed',
  agent_failed: 'failed',
  rejected: 'failed',
  redacted: 'failed',
  not_stored: 'failed',
  invalid_output: 'failed',
  not_woken: 'failed',
  not_checkpointed: 'failed',
  unaffordable: 'failed',
  closed: 'interrupted',
  parked: 'interrupted',
  limited: 'postponed',
  limit_outlasted: 'failed',
  requeued: 'requeued',
  retracted: 'retracted',
  lost: 'failed',
  admission_uncertain: 'failed',
  answer_uncertain: 'failed',
  steer_uncertain: 'failed',
  cancel_uncertain: 'failed',
} as const;

/** Why a turn ended. */
export type TurnCause = keyof typeof FINAL_STATES;

/** What `turnMachine` ends with. */
export interface TurnMachineOutput {
  /** Its final state. The last three have no terminal event. */
  status: TurnEnd | 'postponed' | 'requeued' | 'retracted';
  cause: TurnCause;
  stop: StopReason | null;
  /** The agent's state is unknown, so the session must not be used again. */
  retire: boolean;
  /** The session goes on without a process. */
  asleep: boolean;
}

/** What a turn that is ending will end with. */
export function verdictOf({
  context,
}: {
  context: Pick<TurnMachineOutput, 'cause' | 'stop' | 'asleep'>;
}): TurnMachineOutput {
  const { cause, stop, asleep } = context;
  return {
    status: (cause === 'stopped' || cause === 'limited') && stop === 'caller' ? 'cancelled' : FINAL_STATES[cause],
    cause,
    stop,
    retire: cause === 'lost' || cause.endsWith('_uncertain'),
    asleep: asleep || cause === 'parked',
  };
}
