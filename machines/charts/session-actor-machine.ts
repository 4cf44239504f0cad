import {
  type ActorContext,
  actorSetup,
  anywhere,
  INITIAL_CONTEXT,
  refuseSteers,
  respondAll,
  respondNow,
  turnStates,
} from './actor-setup.js';

const closeWhen = <When extends 'drained' | 'now'>(when: When) => ({ type: 'closeWhen', params: when }) as const;
const nextPrompt = { target: 'idle', actions: [refuseSteers, 'handResult', 'dequeue'] } as const;

/** A session as an actor of a user's machine. A failed start or a retirement is not handled here, so it is the actor's error. */
export const sessionActorMachine = actorSetup.createMachine({
  id: 'fromSession',
  context: INITIAL_CONTEXT,
  entry: 'begin',
  invoke: { id: 'lifetime', src: 'lifetime' },
  initial: 'opening',
  on: {
    ...anywhere,
    send: [{ guard: 'takesPrompts', actions: 'enqueue' }, { actions: 'handRefusal' }],
    steer: [{ guard: 'hasPrompt', actions: 'keepSteer' }, { actions: 'handRefusal' }],
    cancel: { guard: 'hasPrompt', actions: 'noteCancel' },
    close: [
      { guard: 'isForced', actions: closeWhen('now') },
      { guard: 'takesPrompts', actions: closeWhen('drained') },
    ],
    // Each prompt that is left then fails, and the parent hears of it.
    'session.ended': { guard: 'takesPrompts', actions: closeWhen('drained') },
  },
  output: ({ context: { sessionId, usage } }: { context: ActorContext }) => ({ sessionId, usage }),
  states: {
    opening: {
      description: 'The session starts, or after a restart is opened again. Prompts and responses wait for it.',
      invoke: {
        id: 'open',
        src: 'open',
        onDone: { target: 'open', actions: respondAll },
        onError: { guard: 'isBusy', target: 'blocked' },
      },
    },
    blocked: {
      description: 'Somebody else holds the session for now.',
      always: { guard: 'mustClose', target: 'closing' },
      after: { retry: 'opening' },
    },
    open: {
      description: 'The actor has its session.',
      always: { guard: 'mustClose', target: 'closing' },
      on: { respond: respondNow },
      initial: 'idle',
      states: {
        idle: {
          description: 'Ready for a prompt.',
          always: { guard: 'hasPrompt', target: 'busy' },
        },
        busy: {
          description: 'The first prompt in the queue is under way. After a restart it finds its turn by id.',
          invoke: { id: 'run', src: 'run', onDone: nextPrompt, onError: nextPrompt },
          initial: 'queued',
          states: turnStates,
        },
      },
    },
    closing: { description: 'The agent is ending.', invoke: { id: 'close', src: 'close', onDone: 'closed' } },
    closed: { description: 'The output is its id and its usage.', type: 'final' },
  },
});
