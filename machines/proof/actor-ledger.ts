import type { AnyEventObject, AnyMachineSnapshot } from 'xstate';
import type { ActorContext, ActorMemory } from '../charts/actor-setup.js';
import type { Request } from '../contract/requests.js';
import { NO_USAGE } from '../contract/usage.js';
import type { ChartProof, Reaction } from './chart-proof.js';
import { done, each, failed } from './samples.js';

// The world of a turn's actor and of a session's: a parent that gives any command at any time, and a session.

/** What has happened to the actor of a turn or of a session. */
export interface ActorLedger {
  /** Whether its session is open. */
  isOpen: boolean;
  /** Whether the agent works on its current turn. */
  isWorking: boolean;
  cancel: 'none' | 'wanted' | 'told';
  hasRequest: boolean;
  response: 'none' | 'kept' | 'given';
  hasSteer: boolean;
  /** Whether a steer has been given, and is neither taken nor refused. */
  awaitsSteer: boolean;
  /** The prompts that have no result. */
  prompts: number;
  closes: ActorMemory['closes'];
  isClosing: boolean;
}

const NOTHING: ActorLedger = {
  ...{ isOpen: false, isWorking: false, cancel: 'none', hasRequest: false, response: 'none', hasSteer: false },
  ...{ awaitsSteer: false, prompts: 0, closes: null, isClosing: false },
};

const request = { id: 'a' } as Request;
const reply = { requestId: 'a', response: { type: 'approve' } } as const;

/** The failure that is waited out, and any other. */
export const [BUSY, FATAL] = [
  { code: 'session_owned', uncertain: false },
  { code: 'agent_error', uncertain: false },
] as const;

/** A new actor, and one that is restored in the midst of everything. A turn's has one prompt from its start. */
export function startsOf(kind: 'turn' | 'session'): ChartProof<ActorLedger>['starts'] {
  const ids = { sessionId: 's', turnId: 't' };
  const queue = kind === 'turn' ? [] : [{ turnId: 't:1', prompt: 'Go', options: {} }];
  const memory = { requests: [request], seq: 1, responses: [reply], steers: ['more'], cancelled: true, queue };
  return [
    { input: ids, ledger: { ...NOTHING, prompts: Number(kind === 'turn') } },
    {
      input: { ...ids, memory },
      ledger: { ...NOTHING, hasRequest: true, response: 'kept', hasSteer: true, cancel: 'wanted', prompts: 1 },
    },
  ];
}

/** What can happen to either actor, with one request, one response and one steer at a time. */
export function sharedEvents(ledger: ActorLedger, { context, children }: AnyMachineSnapshot): AnyEventObject[] {
  const { isOpen, isWorking, hasRequest, hasSteer, awaitsSteer, response } = ledger;
  return [
    { type: 'cancel' },
    { type: 'usage', usage: { ...NO_USAGE } },
    // The parent has been told of this one, as after a restart.
    { type: 'request.opened', seq: context.seq, request, isOld: true },
    !hasRequest && { type: 'request.opened', seq: context.seq + 1, request },
    { type: 'request.settled', seq: context.seq + 1, requestId: 'a' },
    hasRequest && response === 'none' && { type: 'respond', ...reply },
    response === 'given' && { type: 'response.refused', requestId: 'a' },
    !hasSteer && !awaitsSteer && { type: 'steer', text: 'more' },
    awaitsSteer && { type: 'steer.settled', id: context.given[0]?.id },
    children.run && { type: 'turn.attached' },
    children.run && isOpen && { type: isWorking ? 'turn.ended' : 'turn.started', turnId: 'running' },
    ...done('run', ['result']),
    ...failed('run', [BUSY, FATAL]),
  ].filter((event): event is AnyEventObject => Boolean(event));
}

/** What can happen to a session's actor, with two prompts at a time. */
export function sessionEvents(ledger: ActorLedger, snapshot: AnyMachineSnapshot): AnyEventObject[] {
  return [
    ...sharedEvents(ledger, snapshot),
    ...(ledger.prompts < 2 ? [{ type: 'send', prompt: 'Go' }] : []),
    ...each('close', 'force', [false, true]),
    ...(ledger.isOpen ? [{ type: 'session.ended' }] : []),
    ...['open', 'close'].flatMap((id) => done(id, [undefined])),
    ...failed('open', [BUSY, FATAL]),
    ...failed('close', [FATAL]),
  ];
}

/** The responses or the steers that an action has given. */
export const given = ({ ran }: Reaction, action: 'respond' | 'steer'): unknown[] => ran(action).flat();

/** Whether a reaction is to the end of `run`. */
export const endsRun = ({ trigger }: Reaction): boolean => trigger.startsWith('run ');

/** The ledger of a turn's actor. Its `run` opens the session, and is tried again if that is busy. */
export function recordTurn(was: ActorLedger, reaction: Reaction): ActorLedger {
  if (!endsRun(reaction))
    return record({ ...was, isOpen: was.isOpen || reaction.trigger === 'turn.attached' }, reaction);
  const response = was.response === 'none' ? 'none' : 'kept';
  return record({ ...was, isOpen: false, response, cancel: was.cancel === 'none' ? 'none' : 'wanted' }, reaction);
}

/** The ledger of a session's actor. A cancel and a steer are for its first prompt. */
export function recordSession(was: ActorLedger, reaction: Reaction): ActorLedger {
  const { trigger, event, started } = reaction;
  const next = { ...was, isOpen: was.isOpen || trigger === 'open done', isClosing: was.isClosing || started('close') };
  if (trigger === 'send' && !was.closes) next.prompts++;
  if (trigger === 'close' || trigger === 'session.ended') next.closes = event.force ? 'now' : (was.closes ?? 'drained');
  if (endsRun(reaction)) Object.assign(next, { prompts: was.prompts - 1, cancel: 'none', hasSteer: false });
  return record(next, reaction);
}

function record(was: ActorLedger, reaction: Reaction): ActorLedger {
  const { trigger, event, ran, running } = reaction;
  const now = { ...was };
  if (trigger === 'turn.started' || trigger === 'turn.ended') now.isWorking = trigger === 'turn.started';
  if (trigger === 'cancel' && was.cancel === 'none' && was.prompts > 0) now.cancel = 'wanted';
  if (trigger === 'steer') now.hasSteer = was.prompts > 0;
  if (trigger === 'respond') now.response = 'kept';
  if (trigger === 'request.opened' && !event.isOld) now.hasRequest = true;
  if (trigger === 'request.settled') now.hasRequest = false;
  if (trigger === 'request.settled' || trigger === 'response.refused') now.response = 'none';
  if (endsRun(reaction) || !running.includes('run')) now.isWorking = false;
  if (ran('cancelTurn').length > 0) now.cancel = 'told';
  if (given(reaction, 'respond').length > 0) now.response = 'given';
  if (given(reaction, 'steer').length > 0) Object.assign(now, { hasSteer: false, awaitsSteer: true });
  if (trigger === 'steer.settled') now.awaitsSteer = false;
  return now;
}

/** The part of an actor's context that its chart decides by. */
export function actorView({ requests, responses, steers, given, queue, cancelled, closes }: ActorContext): unknown {
  return [[requests, responses, steers, given, queue].map(({ length }) => length), cancelled, closes];
}
