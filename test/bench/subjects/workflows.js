import { mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { scriptedAgent } from 'agent-reins/testing';
import { assign, setup, toPromise, waitFor } from 'xstate';
import { heap } from '../../stress/measure.js';
import { cpu, median, runtimeIn } from './support.js';

const STEPS = 40;
const PAIRS = 7;
const WARM_UP = 100;
const IDLE_MS = 5_000;

/**
 * Takes turns between a loop of bare runs and a workflow of as many steps, since the machine's speed drifts by more than
 * a step adds. The agent answers at once. Each of the `records` in the context is 100 bytes of JSON.
 */
export async function steps({ folder, records }) {
  const runtime = await runtimeIn(folder, { adapters: [scriptedAgent(() => 'Done.')] });
  const options = { agent: 'scripted', cwd: mkdtempSync(join(folder, 'workspace-')) };
  const notes = Array.from({ length: records }, (_, line) => ({ line: 1e4 + line, open: true, text: 'n'.repeat(63) }));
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
  const pairs = [];
  for (let pair = 0; pair < 2 * PAIRS; pair++) {
    const began = performance.now();
    for (let step = 0; step < STEPS; step++) await runtime.run('Go', options);
    const between = performance.now();
    await toPromise(await startWorkflow(runtime, machine, { id: `loop-${pair}` }));
    pairs.push({ bare: (between - began) / STEPS, step: (performance.now() - between) / STEPS });
  }
  const of = (figure) => median(pairs.slice(PAIRS).map(figure));
  return { bare: of(({ bare }) => bare), step: of(({ step }) => step), added: of(({ bare, step }) => step - bare) };
}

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
