import type { AnyEventObject, AnyStateMachine } from 'xstate';
import { askMachine } from '../charts/ask-machine.js';
import { catchUpMachine } from '../charts/catch-up-machine.js';
import { type CommandInput, commandMachine } from '../charts/command-machine.js';
import { continuationMachine } from '../charts/continuation-machine.js';
import { copyMachine } from '../charts/copy-machine.js';
import { deliveryMachine } from '../charts/delivery-machine.js';
import { focusMachine } from '../charts/focus-machine.js';
import { handlerMachine } from '../charts/handler-machine.js';
import { type JournalInput, journalMachine } from '../charts/journal-machine.js';
import { limitMachine } from '../charts/limit-machine.js';
import { lockMachine } from '../charts/lock-machine.js';
import { ownWorkMachine } from '../charts/own-work-machine.js';
import { placementMachine } from '../charts/placement-machine.js';
import { queryMachine } from '../charts/query-machine.js';
import { type RequestEnd, type RequestInput, requestMachine } from '../charts/request-machine.js';
import { retryMachine } from '../charts/retry-machine.js';
import { rewindMachine } from '../charts/rewind-machine.js';
import { runtimeMachine } from '../charts/runtime-machine.js';
import { sessionMachine } from '../charts/session-machine.js';
import type { SessionInput } from '../charts/session-setup.js';
import { type StartupInput, startupMachine } from '../charts/startup-machine.js';
import { toolCallMachine } from '../charts/tool-call-machine.js';
import { turnMachine } from '../charts/turn-machine.js';
import { freeKey, requestActorId } from '../charts/turn-setup.js';
import type { TurnContext, TurnMachineInput } from '../charts/turn-types.js';
import { waitMachine } from '../charts/wait-machine.js';
import { worktreeMachine } from '../charts/worktree-machine.js';
import { DEFAULT_TIMEOUTS, type Timeouts } from '../contract/timeouts.js';
import type { Model } from '../graph/edge-paths.js';
import { actorModels } from './actor-models.js';
import { CLOSES } from './ask-proof.js';
import { STEP_ENDS } from './continuation-proof.js';
import { COPY_STEP_ENDS } from './copy-proof.js';
import { DELIVERY_STEP_ENDS } from './delivery-proof.js';
import { DRAFT_CHANGES } from './focus-proof.js';
import { HANDLER_STEP_ENDS } from './handler-proof.js';
import { TIMES } from './limit-proof.js';
import { LOCK_STEP_ENDS } from './lock-proof.js';
import { SPENT_BUDGETS } from './own-work-proof.js';
import { QUERY_STEP_ENDS } from './query-proof.js';
import { RETRY_INPUTS, RETRY_STEP_ENDS } from './retry-proof.js';
import { REWIND_INPUTS, REWIND_STEP_ENDS } from './rewind-proof.js';
import { done, each, failed } from './samples.js';
import { TOOL_CALL_STEP_ENDS } from './tool-call-proof.js';
import { WAIT_INPUTS, WAIT_SAMPLES } from './wait-proof.js';
import { WORKTREE_STEP_ENDS } from './worktree-proof.js';

/** One of our machines, with the inputs and payloads that take it through every guard. */
export interface MachineModel extends Model {
  machine: AnyStateMachine;
  /** The events that only its parent or its children send. */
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

const refusals = each('agent.refused', 'uncertain', BOTH);
const unresumed = [{ isLoss: false, mayLose: false }, ...BOTH.map((mayLose) => ({ isLoss: true, mayLose }))].map(
  (stakes) => ({ type: 'agent.refused', uncertain: false, unresumed: stakes }),
);
const commandResults = ['acknowledged', 'rejected', 'uncertain'];

/** A request's id here is its key, so that an actor's address names its request. */
function turnEvents(context: TurnContext): AnyEventObject[] {
  return [
    ...refusals,
    ...(context.asleep ? unresumed : []),
    ...each('lost', 'unwritable', BOTH),
    ...context.requests.flatMap(({ id }) => BOTH.map((parkable) => ({ type: 'request.moved', id, parkable }))),
    ...done('check', BOTH),
    ...each('close', 'keepsQueue', BOTH),
    ...BOTH.flatMap((fatal) => BOTH.map((retractable) => ({ type: 'store.failed', fatal, retractable }))),
    ...each('agent.active', 'activity', ['heard', 'tool']),
    ...['completed', 'aborted', 'failed'].map((status) => ({ type: 'agent.ended', status, review: false })),
    { type: 'agent.ended', status: 'completed', review: true },
    { type: 'agent.ended', status: 'failed', review: false, limited: true },
    { type: 'agent.ended', status: 'failed', review: false, unlisted: true },
    { type: 'agent.ended', status: 'completed', review: true, unlisted: true },
    ...failed('before', [{ code: 'workspace', uncertain: false }]),
    ...done('survey', ['current', 'outdated', 'stuck']),
    ...done('limit', ['clear', 'limited']),
    ...done('dispatch', [
      { isWritten: true, mayBeStored: true },
      ...BOTH.map((mayBeStored) => ({ isWritten: false, mayBeStored })),
    ]),
    ...done('review', ['accepted', 'again', 'misfit', 'invalid']),
    ...done('afford', [
      { allowance: 'within' },
      { allowance: 'refused' },
      { allowance: 'ask', id: freeKey(context), needsPerson: true, parkable: true },
    ]),
    ...done('steer', commandResults),
    ...BOTH.map((needsPerson) => ({ type: 'agent.asked', id: freeKey(context), needsPerson, parkable: true })),
    { type: 'agent.asked', id: freeKey(context), needsPerson: true, parkable: false },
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
 * where a silence timeout is set. With two, each can be in any state while any other moves. The count of repairs
 * bears on none of them, so they come only once that is used up.
 */
export function atOnce(count: 1 | 2): NonNullable<Model['allow']> {
  return ({ type }, { context }) => {
    const { requests, steering, activity, timeouts, repairs } = context as TurnContext;
    const hasRoom = !repairs && requests.length + Number(steering) + Number(activity !== 'quiet') < count;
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
      { timeouts, idleMs, failStop: false, anonymous: true, leased: true },
      { timeouts, idleMs, failStop: false, anonymous: false, leased: true, borrowed: true },
    ] satisfies SessionInput[],
    events: [
      ...['direct', 'queued'].flatMap((route) => BOTH.map((named) => ({ type: 'send', route, named }))),
      ...['byAgent', 'redacted'].map((route) => ({ type: 'send', route, named: false })),
      { type: 'send', route: 'direct', named: false, budgeted: true },
      { type: 'send', route: 'direct', named: false, waitsForLimit: true },
      { type: 'send', route: 'direct', named: false, checkpointed: true },
      ...done(
        'rewind',
        BOTH.map((awake) => ({ awake })),
      ),
      { type: 'send', route: 'direct', named: false, needsSurvey: true },
      { type: 'send', route: 'direct', named: false, repairs: 2 },
      { type: 'send', route: 'direct', named: false, repairs: 1, budgeted: true },
      { type: 'close' },
      { type: 'lost' },
      { type: 'lost', unwritable: true },
      { type: 'close', keepsQueue: true },
      { type: 'drain', keepsQueue: true },
      ...BOTH.map((stalled) => ({ type: 'store.failed', stalled, retractable: false })),
      { type: 'store.failed', stalled: false, retractable: true },
      ...done('startup', [{ failure: null }, { failure: 'error' }]),
      ...done('turn', [{ retire: false, asleep: false }, { retire: false, asleep: true }, { retire: true }]),
      ...done('check', [
        { dispensable: true, queued: false, wanted: false },
        { dispensable: false, queued: false, wanted: false },
        ...BOTH.map((wanted) => ({ dispensable: true, queued: true, wanted })),
      ]),
    ],
  },
  startup: {
    machine: startupMachine,
    inputs: BOTH.map((mayDegrade): StartupInput => ({ timeouts, mayDegrade })),
    events: [
      ...failed('reconcile', [
        { code: 'store', uncertain: false },
        { code: 'conflict', uncertain: false },
      ]),
      ...done(
        'acquire',
        BOTH.map((needsWorktree) => ({ needsWorktree })),
      ),
      ...failed('prepare', [{ code: 'setup_failed', uncertain: false }]),
      { type: 'agent.refused', uncertain: false },
      ...unresumed,
      ...failed('undo', [{ code: 'store', uncertain: false }]),
    ],
    fromParent: ['abort', 'store.stalled'],
  },
  turn: {
    machine: turnMachine,
    inputs: [
      { timeouts, idleMs, route: 'byAgent', mustStore: false, mustConfirm: false, asleep: false },
      { timeouts, idleMs, route: 'direct', mustStore: false, mustConfirm: false, asleep: false, repairs: 1 },
      { timeouts, idleMs, route: 'redacted', mustStore: false, mustConfirm: false, asleep: false },
      { timeouts, idleMs, route: 'queued', mustStore: false, mustConfirm: false, asleep: false },
      {
        timeouts,
        idleMs,
        route: 'queued',
        mustStore: false,
        mustConfirm: false,
        asleep: false,
        waitsForLimit: true,
        needsSurvey: true,
      },
      { timeouts, idleMs, route: 'queued', mustStore: false, mustConfirm: false, asleep: true },
      { timeouts, idleMs, route: 'queued', mustStore: false, mustConfirm: false, asleep: true, checkpointed: true },
      { timeouts, idleMs, route: 'direct', mustStore: true, mustConfirm: false, asleep: false, budgeted: true },
      {
        timeouts: EVERY_TIMEOUT,
        idleMs,
        route: 'queued',
        mustStore: true,
        mustConfirm: true,
        asleep: true,
        waitsForLimit: true,
      },
    ] satisfies TurnMachineInput[],
    events: ({ context }) => turnEvents(context),
    allow: atOnce(1),
    fromParent: ['lost', 'close', 'park', 'lease.lost', 'store.failed', 'request.moved', 'limit.outlasted'],
  },
  request: {
    machine: requestMachine,
    inputs: [
      { id: 'a', needsPerson: false, parkable: true, timeouts },
      { id: 'a', needsPerson: true, parkable: true, timeouts },
      { id: 'a', needsPerson: true, parkable: false, timeouts: EVERY_TIMEOUT },
    ] satisfies RequestInput[],
    events: done('answer', commandResults),
    fromParent: ['expire', 'park'],
  },
  command: {
    machine: commandMachine,
    inputs: [{ subject: { type: 'cancel' }, timeouts }] satisfies CommandInput[],
    events: refusals,
  },
  limit: {
    machine: limitMachine,
    events: TIMES,
  },
  journal: {
    machine: journalMachine,
    inputs: [{ timeouts }] satisfies JournalInput[],
    events: each('committed', 'waiting', BOTH),
  },
  continuation: { machine: continuationMachine, events: STEP_ENDS },
  placement: { machine: placementMachine },
  delivery: { machine: deliveryMachine, events: DELIVERY_STEP_ENDS },
  ask: { machine: askMachine, events: CLOSES },
  copy: { machine: copyMachine, events: COPY_STEP_ENDS },
  catchUp: { machine: catchUpMachine, inputs: [{ deadlineMs: 1 }] },
  ownWork: { machine: ownWorkMachine, inputs: [{ cancelMs: 1 }], events: SPENT_BUDGETS },
  toolCall: { machine: toolCallMachine, inputs: [{ timeoutMs: 1 }], events: TOOL_CALL_STEP_ENDS },
  handler: { machine: handlerMachine, events: HANDLER_STEP_ENDS },
  query: { machine: queryMachine, inputs: [{ deadlineMs: 1, timeouts }], events: QUERY_STEP_ENDS },
  lock: { machine: lockMachine, events: LOCK_STEP_ENDS },
  focus: { machine: focusMachine, events: DRAFT_CHANGES },
  retry: { machine: retryMachine, inputs: RETRY_INPUTS, events: RETRY_STEP_ENDS },
  worktree: { machine: worktreeMachine, inputs: [{ timeouts }], events: WORKTREE_STEP_ENDS },
  rewind: { machine: rewindMachine, inputs: REWIND_INPUTS, events: REWIND_STEP_ENDS },
  wait: { machine: waitMachine, inputs: WAIT_INPUTS, events: WAIT_SAMPLES },
  runtime: { machine: runtimeMachine },
  ...actorModels,
} satisfies Record<string, MachineModel>;
