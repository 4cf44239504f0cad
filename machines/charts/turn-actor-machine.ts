import {
  type ActorContext,
  actorSetup,
  anywhere,
  INITIAL_CONTEXT,
  ifCancelled,
  refuseSteers,
  respondAll,
  respondNow,
  turnStates,
} from './actor-setup.js';

const { queued, running, cancelling } = turnStates;

/** One `run` as a step of a user's machine. A failure of `run` is not handled here, so it becomes the actor's own. */
export const turnActorMachine = actorSetup.createMachine({
  id: 'fromTurn',
  context: INITIAL_CONTEXT,
  entry: 'begin',
  invoke: { id: 'lifetime', src: 'lifetime' },
  initial: 'active',
  on: { ...anywhere, cancel: { actions: 'noteCancel' } },
  output: ({ context }: { context: ActorContext }) => context.result,
  states: {
    active: {
      description: '`run` is under way. After a restart it finds its turn by id.',
      invoke: {
        id: 'run',
        src: 'run',
        onDone: { target: 'completed', actions: [refuseSteers, 'noteResult'] },
        onError: { guard: 'isBusy', target: 'blocked' },
      },
      initial: 'starting',
      states: {
        starting: {
          description: 'The session opens. Responses wait for it, so that a parked request is continued in it.',
          always: ifCancelled,
          on: { 'turn.attached': { target: 'queued', actions: respondAll } },
        },
        queued: { ...queued, on: { ...queued.on, respond: respondNow } },
        running: { ...running, on: { ...running.on, respond: respondNow } },
        cancelling,
      },
    },
    blocked: { description: 'Somebody else holds the session for now.', after: { retry: 'active' } },
    completed: { description: 'The output is the result of `run`.', type: 'final' },
  },
});
