import { assign, setup, waitFor } from 'xstate';
import { newStore, scratch } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';

/** Opens runtimes on one store and one folder, as one program does from run to run. `defaults` suit any actor. */
export function restartable() {
  const [store, cwd] = [newStore(), scratch()];
  const open = async (script = [], options = {}) => ({
    ...(await scripted(script, { store, cwd, ...options })),
    defaults: { agent: 'scripted', cwd },
  });
  return Object.assign(open, { store });
}

/** A machine that invokes one actor as `step`, and outputs how that ended. `state` and `root` add to its config. */
export function oneStep(logic, input, { state = {}, root = {} } = {}) {
  const end = (field) => ({ target: 'over', actions: assign(({ event }) => ({ [field]: event[field] })) });
  return setup({ actors: { logic } }).createMachine({
    id: 'job',
    context: {},
    initial: 'working',
    output: ({ context }) => context,
    states: {
      working: {
        invoke: { id: 'step', src: 'logic', input, onDone: end('output'), onError: end('error') },
        ...state,
        on: { leave: 'over', ...state.on },
      },
      over: { type: 'final' },
    },
    ...root,
  });
}

export const childOf = (actor, id = 'step') => actor.getSnapshot().children[id];

/** The first request that an actor shows. */
export async function requestOf(child) {
  return (await waitFor(child, ({ context }) => context.requests.length > 0)).context.requests[0];
}

/** Resolves when a turn's agent has its prompt. */
export const running = (child) => waitFor(child, (snapshot) => snapshot.matches({ active: 'running' }));

/** The next event of a type in any session of a runtime. */
export const nextEvent = (runtime, type) =>
  new Promise((resolve) => runtime.observe().subscribe((event) => event.type === type && resolve(event)));
