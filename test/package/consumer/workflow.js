// Runs inside a project that has installed the package, and prints how a workflow ended after a restart.
import { createRequire } from 'node:module';
import { createRuntime } from 'agent-reins';
import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { scriptedAgent } from 'agent-reins/testing';

// pnpm hides a peer that it has brought from the project itself.
const { assign, setup, toPromise, waitFor } = process.argv.includes('--bare')
  ? createRequire(import.meta.resolve('agent-reins'))('xstate')
  : await import('xstate');

const agent = scriptedAgent(['{"steps":["Read","Mend"]}']);

async function start() {
  const runtime = await createRuntime({ store: 'workflows.db', adapters: [agent] });
  const machine = setup({
    actors: { plan: fromTurn(runtime, { agent: 'scripted', output: { type: 'object' } }), confirm: fromAsk(runtime) },
  }).createMachine({
    context: {},
    initial: 'planning',
    states: {
      planning: {
        invoke: {
          src: 'plan',
          input: { prompt: 'Plan the fix' },
          onDone: { target: 'confirming', actions: assign(({ event }) => event.output.output) },
        },
      },
      confirming: { invoke: { id: 'confirm', src: 'confirm', input: { title: 'Go ahead?' }, onDone: 'over' } },
      over: { type: 'final' },
    },
    output: ({ context }) => context,
  });
  return { runtime, actor: await startWorkflow(runtime, machine, { id: 'fix' }) };
}

const first = await start();
const { children } = await waitFor(first.actor, (snapshot) => snapshot.matches('confirming'));
const { context } = await waitFor(children.confirm, (snapshot) => snapshot.matches({ active: 'waiting' }));
await first.runtime.close();

const { runtime, actor } = await start();
await runtime.respond(context.requests[0].id, { type: 'approve' });
const output = await toPromise(actor);
await runtime.close();
console.log(JSON.stringify({ output, prompts: agent.prompts.map((prompt) => prompt.split('\n')[0]) }));
