import { launchStates } from './launch-states.js';
import type { Survey } from './turn-types.js';
import { endBecause, stopNow } from './turn-waits.js';

const surveyed = (params: Survey) => ({ type: 'surveyed', params }) as const;

/** The states that get a turn an agent which is awake and up to date. */
export const fittingStates = <Ready extends string>(ready: Ready) =>
  ({
    surveying: {
      description: "Looking for what has changed since the agent's launch: denied paths, its credential or its model.",
      invoke: {
        id: 'survey',
        src: 'survey',
        onDone: [
          { guard: surveyed('current'), target: ready },
          { guard: surveyed('outdated'), target: 'releasing' },
          endBecause('rejected'),
        ],
      },
      after: { startup: endBecause('not_woken') },
    },
    releasing: {
      description: 'Ending the agent, so that it wakes with the change.',
      entry: 'noteAsleep',
      invoke: { id: 'release', src: 'release', onDone: 'waking' },
      after: { release: 'waking' },
    },
    waking: {
      description: 'Launching the agent on its conversation.',
      ...launchStates,
      on: {
        'agent.accepted': { target: ready, actions: ['noteAwake', 'announceReady'] },
        'agent.refused': endBecause('not_woken'),
      },
      after: { startup: endBecause('not_woken') },
    },
  }) as const;

/** The part of `turnMachine` that comes before a further prompt to an agent that may be out of date. */
export const refitting = {
  description: 'A denied path may have appeared since the last prompt.',
  tags: 'refitting',
  initial: 'surveying',
  on: { cancel: stopNow('caller') },
  states: fittingStates('#turn.active.budgeting'),
} as const;
