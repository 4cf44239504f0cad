import type { AnyEventObject } from 'xstate';
import type { CommandSubject } from '../command-machine.js';
import { delayOf, resultOf } from '../graph/steps.js';

/** An actor's start with its input, or a named action of a machine. */
export interface Effect {
  actor: string;
  type: string;
  params?: unknown;
}

/** What an onlooker has seen a session do. It goes by effects alone, and takes no machine's word for anything. */
export interface Ledger {
  /** The turn that has begun and has had no terminal event. */
  turn: { prompted: boolean; cancelled: boolean } | null;
  /** Each unsettled request, and whether the agent may have acted on a reply to it. */
  requests: Readonly<Record<string, boolean>>;
  /** Whether the agent was lost, or may or may not have got a message. */
  uncertain: boolean;
  /** An agent's process. A release that has run until its deadline has killed it. */
  process: 'none' | 'held' | 'releasing';
  /** The first thing that happened twice or out of order. */
  fault?: 'turn ended twice' | 'request outlived its turn' | 'request settled twice' | 'sent twice' | 'launched twice';
}

/** The ledger of a session that has done nothing. */
export const EMPTY_LEDGER: Ledger = { turn: null, requests: {}, uncertain: false, process: 'none' };

/** The timeouts of a message to the agent. */
const isUncertainDelay = (address: string, delay: string | undefined): boolean =>
  delay === 'turnStart' || delay === 'cancel' || (delay === 'command' && /\/(answer|steer|cancel)$/.test(address));

/** The ledger after a move and its effects. */
export function record(before: Ledger, move: { address: string; event: AnyEventObject }, effects: Effect[]): Ledger {
  const { address, event } = move;
  const [delay, result] = [delayOf(event), resultOf(event)];
  const ledger = { ...before };
  if (event.type === 'lost' || event.error?.uncertain || isUncertainDelay(address, delay)) ledger.uncertain = true;
  if (ledger.process === 'releasing' && (delay === 'release' || result?.id === 'release')) ledger.process = 'none';
  // A repair is a new prompt, and only the review of an answer can call for one.
  if (result?.id === 'review' && event.output === 'again' && ledger.turn)
    ledger.turn = { ...ledger.turn, prompted: false };
  // A reply that the agent certainly refused may be sent again.
  const refused = event.error?.uncertain === false ? /request\.(\w+)/.exec(address)?.[1] : undefined;
  if (refused !== undefined) ledger.requests = { ...ledger.requests, [refused]: false };
  for (const effect of effects) if (!ledger.fault) Object.assign(ledger, changeBy(effect, ledger));
  return ledger;
}

function changeBy({ actor, type, params }: Effect, { turn, requests, process }: Ledger): Partial<Ledger> {
  const reply = (id: string): Partial<Ledger> =>
    requests[id] === false ? { requests: { ...requests, [id]: true } } : { fault: 'sent twice' };
  const send = (what: 'prompted' | 'cancelled'): Partial<Ledger> =>
    turn?.[what] === false ? { turn: { ...turn, [what]: true } } : { fault: 'sent twice' };
  const [name, requestId = ''] = actor.split('.');

  switch (`${name} ${type}`) {
    case 'open start':
    case 'wake start':
      return process === 'none' ? { process: 'held' } : { fault: 'launched twice' };
    case 'release start':
      return process === 'none' ? {} : { process: 'releasing' };
    case 'turn start':
      return { turn: { prompted: false, cancelled: false } };
    case 'admit start':
      return send('prompted');
    case 'deliver start': {
      const subject = params as CommandSubject;
      if (subject.type === 'steer') return {};
      return subject.type === 'answer' ? reply(subject.requestId) : send('cancelled');
    }
    case 'request start':
      return { requests: { ...requests, [requestId]: false } };
    case 'request dismiss':
      return reply(requestId);
    case 'request settle': {
      const { [requestId]: open, ...others } = requests;
      return open === undefined ? { fault: 'request settled twice' } : { requests: others };
    }
    case 'turn finish':
      if (!turn) return { fault: 'turn ended twice' };
      return Object.keys(requests).length > 0 ? { fault: 'request outlived its turn' } : { turn: null };
    default:
      return {};
  }
}
