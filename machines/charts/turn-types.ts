import type { Timeouts } from '../contract/timeouts.js';
import type { Activity, AgentReply, AgentReport } from './agent-messages.js';
import type { CommandResult } from './command-machine.js';
import type { RequestOutput } from './request-machine.js';
import type { StopReason, TurnCause } from './turn-verdict.js';

/** What a review finds: an answer that fits its schema, text that waits for another prompt, a misfit, or a schema that throws. */
export type Review = 'accepted' | 'again' | 'misfit' | 'invalid';

/** What a turn's budgets allow: a prompt, a request to raise one of them, or neither. */
export type Allowance = 'within' | 'ask' | 'refused';

/** The result of reading a turn's budgets. */
export type BudgetReading = { allowance: 'within' | 'refused' } | ({ allowance: 'ask' } & Raised);

/** A request that a turn is to spawn. */
export type Raised = Omit<Extract<AgentReport, { type: 'agent.asked' }>, 'type'>;

/**
 * How a turn reaches its agent. A `direct` one finds the agent awake and a slot free before it is stored, so one commit
 * both stores and dispatches it. The agent has begun a `byAgent` one itself. A `redacted` one has lost part of its prompt.
 */
export type Route = 'queued' | 'direct' | 'byAgent' | 'redacted';

/** Whether the running agent is still what a launch would give. A `stuck` one is not, and cannot be launched again. */
export type Survey = 'current' | 'outdated' | 'stuck';

/** What came of storing that a prompt is going out, and whether the store may have had the turn before. */
export interface Dispatch {
  isWritten: boolean;
  mayBeStored: boolean;
}

/** What `turnMachine` starts with. */
export interface TurnMachineInput {
  timeouts: Timeouts;
  route: Route;
  /** Whether the prompt may be sent only once the turn is in the store. */
  mustStore: boolean;
  /** Whether a success counts only once it is in the store. */
  mustConfirm: boolean;
  /** Whether the session has no process. */
  asleep: boolean;
  /** How long a wait for a person keeps its slot while others want it. */
  idleMs: number;
  /** Whether a budget applies to it. */
  budgeted?: boolean;
  /** Whether it waits out a usage limit, where it would otherwise fail. */
  waitsForLimit?: boolean;
  /** Whether the files are recorded before and after it. */
  checkpointed?: boolean;
  /** Whether its agent's sandbox, credential or model may have gone out of date since the launch. */
  needsSurvey?: boolean;
  /** How many more answers that do not fit its schema are asked for again. */
  repairs?: number;
}

/** What `turnMachine` reacts to. */
export type TurnEvent =
  | AgentReply
  | Exclude<AgentReport, { type: 'agent.withdrew' }>
  | { type: 'steer' }
  | { type: 'xstate.done.actor.steer'; output: CommandResult }
  | { type: `xstate.done.actor.request.${string}`; output: RequestOutput }
  | { type: 'cancel' }
  | { type: 'budget.spent' }
  | { type: 'park' }
  /** It has waited in its session's queue for all of `timeouts.limitWait`. */
  | { type: 'limit.outlasted' }
  | { type: 'close'; keepsQueue: boolean }
  /** With `unwritable`, what is lost is the journal, and not the agent. */
  | { type: 'lost'; unwritable?: boolean }
  /** A request cannot be parked while a response to it is on its way. */
  | { type: 'request.moved'; id: string; parkable: boolean }
  | { type: 'lease.lost' }
  | { type: 'stored' }
  /** It is `retractable` if the store certainly does not have the turn. */
  | { type: 'store.failed'; fatal: boolean; retractable: boolean };

/** What `turnMachine` remembers. */
export interface TurnContext extends TurnMachineInput {
  requests: { id: string; needsPerson: boolean; parkable: boolean; key: string }[];
  /** Whether a steer is on its way. */
  steering: boolean;
  activity: Activity;
  /** Whether the agent's last answer has still to be reviewed. */
  unreviewed: boolean;
  /** Set until the refusals that came with the agent's end are listed. */
  unlisted?: true;
  /** Set until the files are recorded as the agent has left them. */
  unrecorded?: true;
  stop: StopReason | null;
  cause: TurnCause;
}
