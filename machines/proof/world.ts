import type { AnyMachineSnapshot } from 'xstate';
import type { SessionInput } from '../charts/session-setup.js';
import type { Ledger, Move } from './ledger.js';

// What the proof assumes of the agent, the store and the caller.

interface Situation {
  input: SessionInput;
  ledger: Ledger;
  tree: Record<string, AnyMachineSnapshot>;
}

/** Whether the world can make a move that a machine would take. */
export function isPossible({ address, event }: Move, { input, ledger, tree }: Situation): boolean {
  const turn = tree['session/turn'];
  // The agent's events are moves of the actors that the session passes them to.
  if (address === 'session' && event.type.startsWith('agent.')) return false;
  switch (event.type) {
    case 'lease.lost':
      return input.leased === true && !ledger.leaseLost;
    case 'send':
      return (
        event.route !== 'direct' ||
        event.waitsForLimit ||
        event.checkpointed ||
        event.needsSurvey ||
        ledger.process === 'held'
      );
    case 'xstate.done.actor.rewind':
      return !event.output.awake || ledger.process === 'held';
    case 'adopt':
      return !tree['session/startup'];
    case 'agent.refused':
      // A launch sends no prompt.
      return !event.uncertain || !(turn?.matches({ active: 'unsent' }) || turn?.hasTag('refitting'));
    case 'sleep':
      // Only a slot that is on offer is asked for.
      return !turn || turn.can({ type: 'park' });
    case 'agent.asked':
      return turn?.hasTag('hearsAgent') === true && !turn.matches({ active: 'admitting' });
    case 'agent.ended':
      return !event.review || turn?.context.route !== 'byAgent' || turn.context.needsSurvey;
    case 'store.failed': {
      // A turn that was queued first is stored by the time that it is dispatched.
      const unsent = turn?.context.route === 'direct' ? 'dispatching' : { queued: 'recording' };
      return !event.retractable || turn?.matches({ active: { unsent } }) === true;
    }
    default:
      return true;
  }
}

/**
 * Keeps the product small by not combining what is independent. A turn's route and id matter only until its prompt is
 * sent, so only turns that take the usual route go on to requests and steers. Those come two at a time in a session
 * that is neither leased nor borrowed, and otherwise one at a time or, during a drain, not at all. A borrowed session is
 * drained, or loses its lease, only while it is reserved. Only a session with every timeout set has turns with a budget,
 * and those have one request or steer at a time, as do turns that wait for a usage limit. Those with checkpoints
 * have one steer. Only a plain session has turns with repairs, and those have requests and steers once the repairs are used up.
 */
export function isWithinBounds({ event }: Move, { input, ledger, tree }: Situation): boolean {
  const {
    route,
    mustStore,
    requests = [],
    steering,
    budgeted,
    waitsForLimit,
    checkpointed,
    needsSurvey,
    repairs,
  } = tree['session/turn']?.context ?? {};
  const isPlain = !input.leased && !input.borrowed;
  if (input.borrowed && (event.type === 'drain' || event.type === 'lease.lost' || event.keepsQueue))
    return tree.session?.matches({ live: 'reserved' }) === true;
  if (input.borrowed && isExtra(event)) return false;
  if ((event.type === 'drain' || event.keepsQueue || event.parkable === false) && !input.leased) return false;
  if (event.type === 'send' && (event.named || event.waitsForLimit || event.route === 'byAgent'))
    return isPlain && !input.failStop;
  if (event.checkpointed || event.needsSurvey) return isPlain && !input.failStop;
  // Its sandbox and its repairs matter only before each prompt.
  if ((needsSurvey || repairs) && isExtra(event)) return false;
  if (event.budgeted) return isPlain && input.timeouts.request !== undefined;
  if (event.repairs) return isPlain && !input.failStop;
  if (event.unlisted)
    return isPlain && !input.failStop && route === 'direct' && !mustStore && requests.length + Number(steering) < 2;
  if (event.limited) return route === 'queued';
  if (event.unwritable) return tree['session/turn']?.matches('confirming') === true;
  if (event.type === 'adopt') return route === undefined;
  if (event.type === 'drain' || ledger.draining) return requests.length === 0 && !steering && !isExtra(event);
  if (!isExtra(event)) return true;
  const isAlone = requests.length === 0 && !steering;
  if (checkpointed) return isAlone && event.type === 'steer';
  if (budgeted || waitsForLimit) return isAlone && event.type !== 'agent.active';
  if (route === 'byAgent' || input.leased) return isAlone && route !== 'queued';
  return isPlain && route === 'direct' && mustStore === input.failStop;
}

function isExtra({ type }: Move['event']): boolean {
  return type === 'agent.asked' || type === 'agent.active' || type === 'steer';
}
