import type { AnyEventObject } from 'xstate';
import type { AgentCommand } from '../charts/agent-messages.js';
import type { SlotUse } from '../charts/effects.js';
import type { RequestInput } from '../charts/request-machine.js';
import type { SessionEnd, SessionInput } from '../charts/session-setup.js';
import type { TurnMachineInput } from '../charts/turn-types.js';
import type { TurnMachineOutput } from '../charts/turn-verdict.js';
import { delayOf, resultOf } from '../graph/steps.js';

/** An actor's `start` with its input, a machine's `done` with its final state and output, or a named action. */
export interface Effect {
  actor: string;
  type: string;
  params?: unknown;
}

/** Something that happens to one machine: an event from outside, a timeout, or the end of a step. */
export interface Move {
  address: string;
  event: AnyEventObject;
}

/** What an onlooker has seen of the turn that has begun and has had no terminal event. */
interface TurnRecord {
  /** Whether the store has been told that its prompt is going out. */
  dispatched: boolean;
  prompted: boolean;
  /** Whether the agent has a prompt that it has not ended. */
  working: boolean;
  cancelled: boolean;
  /** Whether a caller has cancelled it, and the agent has not been told. */
  cancelHeld: boolean;
  /** Whether the agent has a steer that it has neither taken nor refused. */
  steering: boolean;
  budgeted: boolean;
  /** Whether the agent is being stopped for a spent budget, and for nothing else. */
  pausing: boolean;
  /** Whether it has met a usage limit that it is to wait for. */
  limited?: true;
  /** How often it has yet to look for a usage limit, if it waits for those. */
  limitChecksLeft?: number;
  /** What is known of the sandbox of an agent that was launched before it, if that may show a denied path. */
  sandbox?: 'unknown' | 'outdated' | 'stuck' | 'released';
  /** Whether its agent may go out of date. */
  needsSurvey?: true;
  /** How many repairs it may still ask for, if any. */
  repairs?: number;
  /** Whether the store may have it without knowing that its prompt is going out. */
  unmarked?: true;
  /** Whether a refusal came with the agent's end, and has neither been listed nor given up on. */
  unlisted?: true;
  /** With checkpoints: the one that is due, or `none` while the agent works and once the last has been tried. */
  checkpoint?: 'before' | 'after' | 'none';
}

/** What an onlooker has seen a session do. It goes by moves and effects alone, and takes no machine's word for anything. */
export interface Ledger {
  turn: TurnRecord | null;
  /** Each unsettled request. It is `replied` if the agent may have acted on a reply to it. */
  requests: Readonly<Record<string, { replied: boolean; parkable: boolean }>>;
  /** Whether the agent was lost, or may or may not have got a message. */
  uncertain: boolean;
  /** An agent's process. A release that has run until its deadline has killed it. */
  process: 'none' | 'held' | 'releasing';
  /** Whether the latest launch is a second try, on a new conversation, and has not succeeded. */
  relaunched: boolean;
  /** Whether a success has been written, and is neither known to be stored nor replaced. */
  unstoredSuccess: boolean;
  /** Whether no caller has the session. */
  borrowed: boolean;
  /** Whether the turn that it was borrowed for is still to come. */
  reserved: boolean;
  started: boolean;
  draining: boolean;
  leaseLost: boolean;
  /** How the session has to end, by the first reason that it was given. */
  end: SessionEnd | null;
  /** Whether the last order to end leaves the unsent turns in the store. */
  keepsQueue: boolean;
  /** The end that the session has announced. */
  announced: SessionEnd | null;
  /** What those who wait for a slot have been told. A turn's offer lapses when the turn stops. */
  slot: SlotUse;
  /** The first promise that a move has broken. */
  fault?: string;
}

/** The ledger of a session that has done nothing. */
export function emptyLedger({ borrowed = false }: SessionInput): Ledger {
  const flags = {
    started: false,
    relaunched: false,
    uncertain: false,
    unstoredSuccess: false,
    draining: false,
    leaseLost: false,
    keepsQueue: false,
  };
  return {
    turn: null,
    requests: {},
    process: 'none',
    borrowed,
    reserved: borrowed,
    end: null,
    announced: null,
    slot: 'using',
    ...flags,
  };
}

/** An effect in a word or two, such as `turn finish`, `request start` or `tell prompt`. */
export function nameOf({ actor, type, params }: Effect): string {
  return type === 'tellAgent' ? `tell ${(params as AgentCommand).type}` : `${actor.split('.')[0]} ${type}`;
}

/** The request that an effect is about. */
export function requestOf({ actor, type, params }: Effect): string {
  return type === 'tellAgent' ? (params as { requestId: string }).requestId : (actor.split('.')[1] ?? '');
}

/** The ledger once a move has happened, and before its effects. */
export function afterMove(before: Ledger, { address, event }: Move, input: SessionInput): Ledger {
  const [delay, result] = [delayOf(event), resultOf(event)];
  const ledger = { ...before };
  const noteTurn = (change: Partial<TurnRecord>): void => {
    ledger.turn &&= { ...ledger.turn, ...change };
  };
  const isUnanswered = delay === 'command' && /\/(answer|steer|cancel)$/.test(address);
  if (event.type === 'lost' || event.uncertain || delay === 'turnStart' || delay === 'cancel' || isUnanswered)
    ledger.uncertain = true;
  if (ledger.process === 'releasing' && (delay === 'release' || result?.id === 'release')) ledger.process = 'none';
  if (result?.id === 'confirm') ledger.started = true;
  if (event.type === 'agent.accepted') ledger.relaunched = false;
  if (event.type === 'stored') ledger.unstoredSuccess = false;
  if (event.type === 'adopt') ledger.borrowed = false;
  if (event.type === 'proceed' || (address === 'session' && delay === 'command')) ledger.reserved = false;
  if (event.type === 'drain') ledger.draining = true;
  if (event.type === 'lease.lost') ledger.leaseLost = true;
  ledger.end ??= endBy(event, before, input);
  if (['close', 'drain', 'lease.lost'].includes(event.type))
    ledger.keepsQueue = event.type === 'lease.lost' || event.keepsQueue === true;
  if (event.type === 'budget.spent') noteTurn({ pausing: true });
  if (event.type === 'cancel' && (!ledger.turn?.cancelled || ledger.turn.pausing))
    noteTurn({ cancelHeld: true, pausing: false });
  if (event.type === 'agent.ended') {
    if (ledger.turn?.pausing) noteTurn({ cancelled: false, pausing: false });
    noteTurn({ working: false });
    ledger.slot = 'using';
  }
  if (result?.id === 'dispatch' && event.output.mayBeStored && !event.output.isWritten) noteTurn({ unmarked: true });
  const isAgain =
    result?.id === 'review' && (event.output === 'again' || (event.output === 'misfit' && !!ledger.turn?.repairs));
  if (isAgain && ledger.turn?.needsSurvey) noteTurn({ sandbox: 'unknown' });
  if (result?.id === 'survey') noteTurn({ sandbox: event.output === 'current' ? undefined : event.output });
  if (ledger.turn?.sandbox === 'outdated' && ledger.process === 'none') noteTurn({ sandbox: 'released' });
  if (event.unlisted) noteTurn({ unlisted: true });
  if (result?.id === 'list' || event.type.endsWith('.listing')) noteTurn({ unlisted: undefined });
  if (ledger.turn?.checkpoint && event.type === 'agent.ended') noteTurn({ checkpoint: 'after' });
  const isGivenUp = delay === 'checkpoint' && ledger.turn?.checkpoint === 'after';
  if (isGivenUp || (result?.status === 'done' && result.id === ledger.turn?.checkpoint))
    noteTurn({ checkpoint: 'none' });
  if (result?.id === 'redispatch') noteTurn({ unmarked: undefined });
  if ((event.limited || event.output === 'limited') && ledger.turn?.limitChecksLeft !== undefined)
    noteTurn({ limited: true });
  if (address.endsWith('/steer')) noteTurn({ steering: false });
  // A repair is a new prompt, and so is the word to go on after a stop for a budget.
  if (isAgain || result?.id === 'afford') noteTurn({ prompted: false });
  // A reply that the agent certainly refused may be sent again.
  const id = event.uncertain === false ? /request\.(\w+)/.exec(address)?.[1] : undefined;
  const refused = id && ledger.requests[id];
  if (refused) ledger.requests = { ...ledger.requests, [id]: { ...refused, replied: false } };
  return ledger;
}

function endBy({ type }: AnyEventObject, { turn, unstoredSuccess }: Ledger, input: SessionInput): SessionEnd | null {
  if (type === 'lost' || (type === 'store.failed' && input.failStop)) return 'retired';
  if (type === 'drain') return turn || unstoredSuccess ? null : 'closed';
  return ['close', 'lease.lost', 'queue.empty'].includes(type) ? 'closed' : null;
}

/** What one effect changes. */
export function changeBy(effect: Effect, ledger: Ledger, input: SessionInput): Partial<Ledger> {
  const { turn, requests, process, draining } = ledger;
  const end = ledger.end ?? ((effect.params as Partial<TurnMachineOutput> | undefined)?.retire ? 'retired' : null);
  const ofTurn = (change: Partial<TurnRecord>): Partial<Ledger> => ({ turn: turn && { ...turn, ...change } });
  const id = requestOf(effect);
  const { [id]: request, ...others } = requests;
  switch (nameOf(effect)) {
    case 'tell launch':
      return { ...ofTurn({ sandbox: undefined }), process: 'held', relaunched: false };
    case 'tell relaunch':
      return { relaunched: true };
    case 'release start':
      return {
        process: process === 'none' ? 'none' : 'releasing',
        end: end ?? (draining && !turn ? 'closed' : null),
      };
    case 'session markSlot':
    case 'turn markSlot':
      return { slot: effect.params as SlotUse };
    case 'session announceEnd':
      return { announced: effect.params as SessionEnd };
    case 'turn start': {
      const {
        route,
        budgeted = false,
        waitsForLimit,
        checkpointed,
        needsSurvey,
        repairs,
      } = effect.params as TurnMachineInput;
      const begun = route === 'byAgent';
      return {
        turn: {
          dispatched: false,
          prompted: begun,
          working: begun,
          cancelled: false,
          cancelHeld: false,
          steering: false,
          budgeted,
          pausing: false,
          ...(waitsForLimit && { limitChecksLeft: 2 }),
          ...(checkpointed && { checkpoint: 'before' }),
          ...(needsSurvey && { needsSurvey }),
          ...(repairs && { repairs }),
          ...(needsSurvey && !begun && process === 'held' && { sandbox: 'unknown' }),
        },
      };
    }
    case 'limit start':
      return ofTurn({ limitChecksLeft: (turn?.limitChecksLeft ?? 0) - 1 });
    case 'turn holdRepair':
      return ofTurn({ repairs: (turn?.repairs ?? 1) - 1 || undefined });
    case 'turn markDispatched':
      return ofTurn({ dispatched: true });
    case 'tell prompt':
      return ofTurn({ prompted: true, working: true });
    case 'tell cancel':
      return { ...ofTurn({ cancelled: true, cancelHeld: false }), slot: 'using' };
    case 'tell steer':
      return ofTurn({ steering: true });
    case 'request start':
      return {
        requests: { ...requests, [id]: { replied: false, parkable: (effect.params as RequestInput).parkable } },
      };
    case 'tell answer':
    case 'tell dismiss':
      return request ? { requests: { ...requests, [id]: { ...request, replied: true } } } : {};
    case 'request settle':
      return { requests: others };
    case 'turn finish': {
      const isSuccess = (effect.params as TurnMachineOutput).status === 'completed';
      return { turn: null, end, unstoredSuccess: isSuccess && (input.failStop || input.leased === true) };
    }
    case 'turn revise':
      return { end, unstoredSuccess: false };
    default:
      return {};
  }
}
