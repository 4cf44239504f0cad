import { fittingStates } from './turn-fitting.js';
import type { Route } from './turn-types.js';
import { endBecause, stopNow } from './turn-waits.js';

const route = (params: Route) => ({ type: 'route', params }) as const;
const postponeIfLimited = { guard: 'limited', ...endBecause('limited') } as const;

/** The part of `turnMachine` that leads from a turn's acceptance to its first prompt. */
export const unsent = {
  description: 'The agent has not seen the prompt.',
  initial: 'accepted',
  on: { cancel: stopNow('caller') },
  states: {
    accepted: {
      description: 'Its route decides where it goes.',
      always: [
        {
          guard: route('byAgent'),
          target: '#turn.active.working',
          actions: ['seizeSlot', 'markDispatched', 'announceStart'],
        },
        { guard: route('direct'), target: 'dispatching', actions: 'seizeSlot' },
        { guard: route('redacted'), ...endBecause('redacted') },
        { target: 'queued' },
      ],
    },
    queued: {
      description: "The session's next owner could still send it.",
      initial: 'recording',
      on: {
        close: { guard: 'keepsQueue', ...endBecause('requeued') },
        'lease.lost': endBecause('requeued'),
        'limit.outlasted': endBecause('limit_outlasted'),
      },
      states: {
        recording: {
          description: 'Being stored. A turn that waits behind another ends as it would here.',
          invoke: {
            id: 'record',
            src: 'record',
            onDone: [{ guard: 'waitsForLimit', target: 'checkingLimit' }, { target: 'waiting' }],
          },
          on: {
            'store.failed': [
              { guard: 'mustRetract', ...endBecause('retracted') },
              { guard: 'mustStore', ...endBecause('not_stored') },
            ],
          },
          after: { record: endBecause('not_stored') },
        },
        checkingLimit: {
          description:
            'Reading whether its login has met a usage limit. With no word in time, it finds out for itself.',
          invoke: { id: 'limit', src: 'limit', onDone: [postponeIfLimited, { target: 'waiting' }] },
          after: { record: 'waiting' },
        },
        waiting: {
          description: 'In line for a process and a slot to run in.',
          tags: 'waitsInLine',
          invoke: {
            id: 'acquire',
            src: 'acquire',
            onDone: [{ guard: 'waitsForLimit', target: 'recheckingLimit' }, { target: 'placed' }],
          },
        },
        recheckingLimit: {
          description: 'Reading that again, since the turn that had the slot may have met the limit.',
          invoke: { id: 'limit', src: 'limit', onDone: [postponeIfLimited, { target: 'placed' }] },
          after: { record: 'placed' },
        },
        placed: {
          description: 'It has a slot, and needs an agent that is fit for it.',
          always: [
            { guard: 'asleep', target: 'waking' },
            { guard: 'needsSurvey', target: 'surveying' },
            { target: 'ready' },
          ],
        },
        ...fittingStates('ready'),
        ready: {
          description: 'A turn without checkpoints passes through.',
          always: [{ guard: 'checkpointed', target: 'checkpointing' }, { target: '#turn.active.unsent.dispatching' }],
        },
        checkpointing: {
          description: 'Recording the files. A turn that could not be undone is not sent.',
          invoke: {
            id: 'before',
            src: 'before',
            onDone: '#turn.active.unsent.dispatching',
            onError: endBecause('not_checkpointed'),
          },
          after: { checkpoint: endBecause('not_checkpointed') },
        },
      },
    },
    dispatching: {
      description: 'Storing that the prompt is going out, so that no later owner sends it again.',
      entry: 'markDispatched',
      initial: 'writing',
      on: {
        'store.failed': [
          { guard: 'mustRetract', ...endBecause('retracted') },
          { guard: 'mustStoreDirect', ...endBecause('not_stored') },
        ],
      },
      after: { record: endBecause('not_stored') },
      states: {
        writing: {
          description: 'If the write fails, the turn goes on only if the store cannot have it either.',
          invoke: {
            id: 'dispatch',
            src: 'dispatch',
            onDone: [{ guard: 'mayBeSentAgain', target: 'retrying' }, { target: '#turn.active.budgeting' }],
          },
        },
        retrying: {
          description: 'The store may have the turn without the mark, so it waits until the store has both.',
          invoke: { id: 'redispatch', src: 'redispatch', onDone: '#turn.active.budgeting' },
        },
      },
    },
  },
} as const;
