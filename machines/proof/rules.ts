import type { AnyEventObject } from 'xstate';
import type { RequestOutput } from '../charts/request-machine.js';
import type { SessionInput } from '../charts/session-setup.js';
import type { TurnMachineOutput } from '../charts/turn-verdict.js';
import { resultOf } from '../graph/steps.js';
import { afterMove, changeBy, type Effect, type Ledger, type Move, nameOf, requestOf } from './ledger.js';

/** One effect of a move, with the ledger as it was just before. The last of each move is named `end`, and does nothing. */
interface Moment extends Ledger {
  name: string;
  event: AnyEventObject;
  /** The names of all the move's effects. */
  all: string[];
  /** What the turn ends with, if this effect ends it. */
  verdict?: TurnMachineOutput;
  /** The request that it is about, if that is open. */
  request?: Ledger['requests'][string];
  params: unknown;
  failStop: boolean;
}

const isFruitfulCheck = (event: AnyEventObject): boolean =>
  resultOf(event)?.id === 'check' && (event.output === true || event.output.dispensable === true);

/** The promises that a single move can break, each with what breaks it. */
export const RULES: Readonly<Record<string, (moment: Moment) => unknown>> = {
  'a turn has at most one terminal event': ({ verdict, turn }) => verdict && !turn,
  'a request is settled at most once': ({ name, request }) => name === 'request settle' && !request,
  'no request is pending after its turn': ({ verdict, requests }) => verdict && Object.keys(requests).length > 0,
  'no prompt, answer or cancel is sent twice': ({ name, turn, request }) =>
    (name === 'tell prompt' && turn?.prompted) ||
    (name === 'tell cancel' && turn?.cancelled) ||
    ((name === 'tell answer' || name === 'tell dismiss') && request?.replied),
  'a session never has two processes': ({ name, process }) => name === 'tell launch' && process !== 'none',
  'an agent is told nothing before its launch': ({ name, process }) =>
    name.startsWith('tell ') && name !== 'tell launch' && process !== 'held',
  'a prompt goes out only once the store has been told of that': ({ name, turn }) =>
    (name === 'tell prompt' || name === 'turn announceStart') && !turn?.dispatched,
  'a turn that is not sent ends without a word to the agent': ({ name, turn }) =>
    (name === 'tell cancel' || name === 'tell steer') && !turn?.prompted,
  "a steer is taken or refused before the agent's own end counts": ({ name, verdict, turn }) =>
    turn?.steering &&
    (name === 'review start' || ['completed', 'agent_failed', 'stopped'].includes(verdict?.cause ?? '')),
  "a caller's cancel is stored, or ends the turn at once": ({ name, event, all }) =>
    name === 'end' && event.type === 'cancel' && !all.includes('turn storeCancel') && !all.includes('turn finish'),
  'a turn stays for the next owner exactly if its queue is kept and it is not dispatched': ({ verdict, event, turn }) =>
    verdict &&
    (verdict.status === 'requeued') !==
      (!turn?.dispatched && (event.keepsQueue === true || event.type === 'lease.lost')),
  'a turn that fails to be stored is retracted exactly if the store certainly lacks it': ({ verdict, event }) =>
    verdict?.cause === (event.retractable ? 'not_stored' : 'retracted'),
  'a request is parked only if it can be answered later': ({ name, params, request }) =>
    name === 'request settle' && (params as RequestOutput).end === 'parked' && !request?.parkable,
  'a turn is parked only together with all its requests': ({ name, params, event }) =>
    name === 'request settle' && resultOf(event)?.id === 'check' && (params as RequestOutput).end !== 'parked',
  'a session sleeps or parks only when a check has just found nothing to lose': ({ name, event, verdict, all }) => {
    const isOffered = event.type === 'sleep' || /^xstate\.(after\.(idle|recheck)|done\.actor\.check)/.test(event.type);
    const givesUp =
      verdict?.cause === 'parked' || (name === 'release start' && isOffered && !all.includes('turn finish'));
    return givesUp && !isFruitfulCheck(event);
  },
  'a draining session lets its turn end, and starts no other': ({ name, event, verdict, draining }) =>
    (name === 'turn start' && draining) || (verdict && event.type === 'drain'),
  'queued turns wait for the continuation that a session was opened for': ({ name, reserved }) =>
    name === 'turn start' && reserved,
  'a lost lease kills the agent and closes the journal at once': ({ name, event, all }) =>
    name === 'end' &&
    event.type === 'lease.lost' &&
    !(all.includes('session killAgent') && all.includes('session closeJournal')),
  'nothing is sent to the agent after a lease is lost': ({ name, leaseLost }) => leaseLost && name.startsWith('tell '),
  'a success is replaced if its write fails or its lease is lost first': ({ name, event, unstoredSuccess, failStop }) =>
    name === 'end' &&
    unstoredSuccess &&
    (event.type === 'lease.lost' || event.unwritable || (failStop && event.type === 'store.failed')),
};

/** The ledger after a move and its effects, with the first promise that they break. */
export function record(before: Ledger, input: SessionInput, move: Move, effects: Effect[]): Ledger {
  const ledger = afterMove(before, move);
  const all = effects.map(nameOf);
  for (const [index, effect] of [...effects, undefined].entries()) {
    const name = all[index] ?? 'end';
    const verdict = name === 'turn finish' ? (effect?.params as TurnMachineOutput) : undefined;
    const request = effect && ledger.requests[requestOf(effect)];
    const moment = {
      ...ledger,
      name,
      event: move.event,
      all,
      verdict,
      request,
      params: effect?.params,
      failStop: input.failStop,
    };
    const fault = Object.keys(RULES).find((promise) => RULES[promise]?.(moment));
    if (fault) return { ...ledger, fault };
    if (effect) Object.assign(ledger, changeBy(effect, ledger, input));
  }
  return ledger;
}
