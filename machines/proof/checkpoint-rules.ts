import type { AnyEventObject } from 'xstate';
import { delayOf, resultOf } from '../graph/steps.js';
import type { Rules } from './moment.js';

/** The causes that follow from the agent's own end. */
const OWN_ENDS = ['completed', 'agent_failed', 'stopped', 'limited'];

const isLateAfter = (event: AnyEventObject): boolean =>
  delayOf(event) === 'checkpoint' && event.type.endsWith('turn.active.checkpointing');

/** What holds for a turn with checkpoints, and for a session that is rewound. */
export const CHECKPOINT_RULES: Rules = {
  'a turn with checkpoints has its files recorded once it has an agent, and is dispatched exactly when they are': ({
    name,
    event,
    turn,
    process,
    all,
  }) => {
    if (name === 'before start') return turn?.checkpoint !== 'before' || process !== 'held';
    if (name === 'turn markDispatched') return turn?.checkpoint === 'before';
    const isReady = event.type === 'agent.accepted' || resultOf(event)?.id === 'acquire';
    if (isReady && turn?.checkpoint === 'before') return !all.includes('before start') && !all.includes('tell launch');
    return event.type === 'xstate.done.actor.before' && !all.includes('turn markDispatched');
  },
  'a turn fails for its checkpoint exactly if the first one fails or comes too late': ({
    event,
    verdict,
    turn,
    name,
  }) => {
    const isFailed =
      turn?.checkpoint === 'before' && (resultOf(event)?.id === 'before' || delayOf(event) === 'checkpoint');
    return verdict ? (verdict.cause === 'not_checkpointed') !== isFailed : name === 'end' && isFailed;
  },
  "the agent's own end counts as soon as the files are recorded after it, or that has taken too long": ({
    name,
    event,
    verdict,
    turn,
    tree,
    all,
  }) => {
    const isDue = turn?.checkpoint === 'after';
    if (name === 'after start') return !isDue || turn.steering;
    if (name === 'review start' || OWN_ENDS.includes(verdict?.cause ?? '')) return isDue;
    if (name !== 'end' || !turn) return false;
    if (isDue) return !turn.steering && !tree['session/turn']?.children.after;
    return (resultOf(event)?.id === 'after' || delayOf(event) === 'checkpoint') && !all.includes('review start');
  },
  'the checkpoint after a turn is given up exactly if it takes too long': ({ name, event, all }) =>
    name === 'turn giveUpCheckpoint'
      ? !isLateAfter(event)
      : name === 'end' && isLateAfter(event) && !all.includes('turn giveUpCheckpoint'),
  'a rewind begins when it is offered, and keeps turns waiting until it is over': ({ name, event, tree, all }) => {
    const { session } = tree;
    if (name !== 'end') return false;
    if (all.includes('rewind start') !== (event.type === 'rewind')) return true;
    const takesWork = ['send', 'sleep', 'rewind'].some((type) => session?.can({ type, route: 'queued' }));
    return session?.hasTag('rewinds') !== !!session?.children.rewind || (session?.hasTag('rewinds') && takesWork);
  },
  'after a rewind, a session sleeps exactly if it has no agent': ({ name, event, tree, end }) =>
    name === 'end' &&
    resultOf(event)?.id === 'rewind' &&
    (end !== null || !tree.session?.matches(event.output.awake ? { live: 'idle' } : { asleep: 'releasing' })),
};
