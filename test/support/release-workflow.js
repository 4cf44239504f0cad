import { ReinsError } from 'agent-reins';
import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { assign, setup, waitFor } from 'xstate';

/** An id that a URL, a shell and the keys of steps must each escape. */
export const AWKWARD = "it's 100%;~a/b:1";

/**
 * Starts a workflow that has an agent plan, asks whether to ship, and ends with the response or at the event `skip`.
 * It resolves once the question waits.
 */
export async function startRelease({ runtime, cwd }, id, { owner, ask, machine = 'release' } = {}) {
  const end = (pick) => ({ target: 'over', actions: assign({ result: ({ event }) => pick(event) }) });
  const logic = setup({ actors: { agent: fromTurn(runtime, { agent: 'scripted', cwd }), ask: fromAsk(runtime) } });
  const release = logic.createMachine({
    id: machine,
    context: { note: 'private\u202e' },
    initial: 'planning',
    output: ({ context }) => ({ result: context.result }),
    states: {
      planning: { invoke: { id: 'plan', src: 'agent', input: { prompt: 'Plan' }, onDone: 'confirming' } },
      confirming: {
        invoke: {
          id: 'confirm',
          src: 'ask',
          input: { title: 'Ship it?', body: 'Step one\nStep two', ...ask },
          onDone: end(({ output }) => output),
        },
        after: { 3600000: 'over' },
        on: {
          skip: end((event) => event),
          break: {
            actions: () => {
              throw new ReinsError('timeout', 'private failure');
            },
          },
        },
      },
      over: { type: 'final' },
    },
  });
  const actor = await startWorkflow(runtime, release, { id, owner });
  actor.subscribe({ error() {} });
  const { children } = await waitFor(actor, (snapshot) => snapshot.matches('confirming'));
  const { context } = await waitFor(children.confirm, ({ context }) => context.requests.length > 0);
  return { actor, request: context.requests[0] };
}
