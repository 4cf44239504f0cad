import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { scriptedAgent } from 'agent-reins/testing';
import { assign, setup, toPromise, waitFor } from 'xstate';
import { heap } from '../../stress/measure.js';
import { cpu, runtimeIn } from './support.js';

const STEPS = 300;
const WARM_UP = 100;
const IDLE_MS = 5_000;

/** The mean time of the steps that `work` makes, after as many again to warm up. The agent answers at once. */
async function perStep(folder, work) {
  const runtime = await runtimeIn(folder, { adapters: [scriptedAgent(() => 'Done.')] });
  const options = { agent: 'scripted', cwd: folder };
  await work(runtime, options, 'warm');
  const [began, before] = [performance.now(), cpu()];
  await work(runtime, options, 'timed');
  return { ms: (performance.now() - began) / STEPS, cpuMs: (cpu() - before) / 1000 / STEPS };
}

export const bare = ({ folder }) =>
  perStep(folder, async (runtime, options) => {
    for (let step = 0; step < STEPS; step++) await runtime.run('Go', options);
  });

/** Each of the `records` in the context is 100 bytes of JSON. */
export const steps = ({ folder, records }) =>
  perStep(folder, async (runtime, options, id) => {
    const notes = Array.from({ length: records }, (_, line) => ({
      line: 1e4 + line,
      open: true,
      text: 'n'.repeat(63),
    }));
    const machine = setup({ actors: { turn: fromTurn(runtime, options) } }).createMachine({
      context: { notes, count: 0 },
      initial: 'working',
      states: {
        working: {
          invoke: {
            ...{ id: 'step', src: 'turn', input: { prompt: 'Go' } },
            onDone: { target: 'counting', actions: assign({ count: ({ context }) => context.count + 1 }) },
          },
        },
        counting: { always: [{ guard: ({ context }) => context.count < STEPS, target: 'working' }, 'over'] },
        over: { type: 'final' },
      },
    });
    await toPromise(await startWorkflow(runtime, machine, { id }));
  });

/** Gives a function that starts, or carries on, workflows that wait for a person or a timer, and resolves once all do. */
function waiter(runtime) {
  const machine = setup({ actors: { confirm: fromAsk(runtime) } }).createMachine({
    context: ({ input }) => input,
    initial: 'waiting',
    states: {
      waiting: {
        invoke: { id: 'confirm', src: 'confirm', input: { title: 'Go ahead?' }, onDone: 'over' },
        after: { 86400000: 'over' },
      },
      over: { type: 'final' },
    },
  });
  const start = async (id) => {
    const actor = await startWorkflow(runtime, machine, { id, input: { task: `Fix ${id}` } });
    await waitFor(actor.getSnapshot().children.confirm, ({ context }) => context.requests.length > 0);
    return actor;
  };
  return (prefix, length) => Promise.all(Array.from({ length }, (_, index) => start(`${prefix}-${index}`)));
}

export async function waiting({ folder, count }) {
  const runtime = await runtimeIn(folder);
  const start = waiter(runtime);
  await start('warm', WARM_UP);
  for (const { id } of await runtime.listRequests()) await runtime.respond(id, { type: 'approve' });
  while ((await runtime.listWorkflows({ status: 'active' })).length > 0) await delay(50);
  const empty = await heap();
  const actors = await start('waiting', count);
  const kB = ((await heap()) - empty) / actors.length / 1000;
  const before = cpu();
  await delay(IDLE_MS);
  const percent = (cpu() - before) / IDLE_MS / 10;
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8');
  // The process exits without a close, so that `restart` finds a dead owner.
  return { kB, percent, processes: children.split(' ').filter(Boolean).length };
}

export async function restart({ folder, count }) {
  const [began, before] = [performance.now(), cpu()];
  await waiter(await runtimeIn(folder))('waiting', count);
  return { ms: performance.now() - began, cpuMs: (cpu() - before) / 1000 };
}
