import type { AnyEventObject, AnyStateMachine } from 'xstate';
import { type CommandInput, commandMachine } from '../command-machine.js';
import type { StepFailure } from '../effects.js';
import type { Model } from '../graph/edge-paths.js';
import { type JournalInput, journalMachine } from '../journal-machine.js';
import { type RequestEnd, type RequestInput, requestMachine } from '../request-machine.js';
import { type SessionInput, sessionMachine } from '../session-machine.js';
import { type StartupInput, startupMachine } from '../startup-machine.js';
import { DEFAULT_TIMEOUTS, type Timeouts } from '../timeouts.js';
import { turnMachine } from '../turn-machine.js';
import { freeSlot, requestActorId, type TurnContext, type TurnMachineInput } from '../turn-setup.js';

/** One of our machines, with the inputs and payloads that take it through every guard. */
export interface MachineModel extends Model {
  machine: AnyStateMachine;
  /** The events that only its parent machine sends. */
  fromParent?: readonly string[];
}

const REQUEST_ENDS: RequestEnd[] = [
  'answered',
  'cancelled',
  'parked',
  'withdrawn',
  'timeout',
  'undelivered',
  'turn_ended',
];
const BOTH = [false, true];

const timeouts = DEFAULT_TIMEOUTS;
const idleMs = 600_000;

/** The defaults, and the two timeouts that are off by default. */
export const EVERY_TIMEOUT: Timeouts = { ...timeouts, silence: 60_000, request: 600_000 };

const each = (type: string, field: string, values: readonly unknown[]): AnyEventObject[] =>
  values.map((value) => ({ type, [field]: value }));
const done = (id: string, outputs: readonly unknown[]): AnyEventObject[] =>
  each(`xstate.done.actor.${id}`, 'output', outputs);
const failed = (id: string, errors: readonly StepFailure[]): AnyEventObject[] =>
  each(`xstate.error.actor.${id}`, 'error', errors);

const refusal: StepFailure = { code: 'agent_error', uncertain: false };
const doubt: StepFailure = { code: 'protocol', uncertain: true };
const commandResults = ['acknowledged', 'rejected', 'uncertain'];

/** A request's id here is its slot, so that an actor's address names its request. */
function turnEvents(context: TurnContext): AnyEventObject[] {
  return [
    ...done('record', BOTH),
    ...failed('wake', [refusal]),
    ...failed('admit', [refusal, doubt]),
    ...each('store.failed', 'fatal', BOTH),
    ...each('agent.active', 'activity', ['heard', 'tool']),
    ...each('agent.ended', 'status', ['completed', 'aborted', 'failed']),
    { type: 'agent.ended', status: 'completed', review: true },
    ...done('review', ['accepted', 'again', 'invalid']),
    ...done('steer', commandResults),
    ...BOTH.map((needsPerson) => ({ type: 'agent.asked', id: freeSlot(context), needsPerson })),
    ...done('cancel', commandResults),
    ...context.requests.flatMap(({ id }) =>
      done(
        requestActorId(context, id),
        REQUEST_ENDS.map((end) => ({ id, end })),
      ),
    ),
  ];
}

/**
 * Bounds how much goes on in a turn at once: requests, a steer, and a note of activity, which the runtime sends only
 * where a silence timeout is set. With two, each can be in any state while any other moves.
 */
export function atOnce(count: 1 | 2): NonNullable<Model['allow']> {
  return ({ type }, { context }) => {
    const { requests, steering, activity, timeouts } = context as TurnContext;
    const hasRoom = requests.length + Number(steering) + Number(activity !== 'quiet') < count;
    if (type === 'agent.active') return timeouts.silence !== undefined && (hasRoom || activity !== 'quiet');
    return hasRoom || (type !== 'agent.asked' && type !== 'steer');
  };
}

/** Every machine of the runtime, by its id. */
export const lifecycleModels = {
  session: {
    machine: sessionMachine,
    inputs: [
      { timeouts, idleMs, failStop: false, anonymous: true },
      { timeouts: EVERY_TIMEOUT, idleMs, failStop: true, anonymous: false },
    ] satisfies SessionInput[],
    events: [
      ...BOTH.map((named) => ({ type: 'send', named, byAgent: false })),
      { type: 'send', named: false, byAgent: true },
      ...each('close', 'force', BOTH),
      ...each('store.failed', 'stalled', BOTH),
      ...done('startup', [{ failure: null }, { failure: 'error' }]),
      ...done('turn', [{ retire: false, asleep: false }, { retire: false, asleep: true }, { retire: true }]),
      ...done('check', BOTH),
    ],
    // Whether a turn must be stored and who began it matter only until its prompt is sent, so they need not combine.
    allow: ({ type, named, byAgent }, { context }) => type !== 'send' || !(context.failStop && (named || byAgent)),
  },
  startup: {
    machine: startupMachine,
    inputs: BOTH.map((mayDegrade): StartupInput => ({ timeouts, mayDegrade })),
    events: [
      ...failed('reconcile', [
        { code: 'store', uncertain: false },
        { code: 'conflict', uncertain: false },
      ]),
      ...failed('open', [refusal]),
      ...failed('undo', [{ code: 'store', uncertain: false }]),
    ],
    fromParent: ['ack', 'abort', 'store.stalled'],
  },
  turn: {
    machine: turnMachine,
    inputs: [
      { timeouts, idleMs, mustStore: false, byAgent: true, asleep: false },
      { timeouts, idleMs, mustStore: false, byAgent: false, asleep: false },
      { timeouts: EVERY_TIMEOUT, idleMs, mustStore: true, byAgent: false, asleep: true },
    ] satisfies TurnMachineInput[],
    events: ({ context }) => turnEvents(context),
    allow: atOnce(1),
    fromParent: ['lost', 'close', 'store.failed'],
  },
  request: {
    machine: requestMachine,
    inputs: [
      { id: 'a', needsPerson: false, timeouts },
      { id: 'a', needsPerson: true, timeouts },
      { id: 'a', needsPerson: true, timeouts: EVERY_TIMEOUT },
    ] satisfies RequestInput[],
    events: done('answer', commandResults),
    fromParent: ['expire', 'park'],
  },
  command: {
    machine: commandMachine,
    inputs: [{ subject: { type: 'cancel' }, timeouts }] satisfies CommandInput[],
    events: failed('deliver', [refusal, doubt]),
  },
  journal: {
    machine: journalMachine,
    inputs: [{ timeouts }] satisfies JournalInput[],
    events: each('committed', 'waiting', BOTH),
  },
} satisfies Record<string, MachineModel>;
