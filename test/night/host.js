// One life of a program that works through a night on the simulated clock: `node host.js STORE FOLDER SEED LIFE`.
// Its first life meets a limit with a reset time and is then killed. Its second meets one without, and finishes.
import { stat } from 'node:fs/promises';
import { createRuntime, ReinsError } from 'agent-reins';
import { SimulatedClock, scriptedAgent } from 'agent-reins/testing';
import { BUDGET, commandsOf, HOUR, PROCESSES, RULES, STEP_TOKENS, TASKS } from './plan.js';

const [store, cwd, seed, life] = process.argv.slice(2);
const isFirst = life === '1';
const [LIMIT_AT_PROMPT, KILL_AT_PROMPT] = [8, 20 + (Number(seed) % 10)];
const clock = new SimulatedClock();

const after = (ms, act = () => {}) => ({
  // biome-ignore lint/suspicious/noThenProperty: the time counts from when the agent gets to the step.
  until: { then: (resolve) => clock.setTimeout(() => resolve(act()), ms) },
});
let [prompts, liftsAt] = [0, 0];
const limit = () => ({
  fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: isFirst ? liftsAt : undefined }),
});

const agent = scriptedAgent((prompt) => {
  if (clock.now() < liftsAt) return limit();
  // A prompt that does not name its task leaves only the approved command to run, if there is one.
  const task = /Task (\d+)/.exec(prompt)?.[1];
  const approved = /has not run:\n(.*)\n\nIt is now approved/.exec(prompt)?.[1];
  const commands = task ? commandsOf(seed, task) : [JSON.parse(approved ?? '{}').input?.command ?? []].flat();
  const steps = commands.flatMap((command, index) => [
    after(60_000),
    {
      emit: { type: 'usage', data: { inputTokens: 0, outputTokens: STEP_TOKENS * (index + 1), cachedInputTokens: 0 } },
    },
    after(1_000),
    { tool: 'shell', action: { type: 'command', command } },
  ]);
  if (++prompts === LIMIT_AT_PROMPT) {
    liftsAt = clock.now() + 2 * HOUR;
    return limit();
  }
  if (isFirst && prompts === KILL_AT_PROMPT) steps.push(after(1_000, () => process.kill(process.pid, 'SIGKILL')));
  return [...(isFirst && prompts === KILL_AT_PROMPT ? steps.slice(-1) : steps), 'Done.'];
});

const runtime = await createRuntime({ store, clock, adapters: [agent], limits: { processes: PROCESSES } });
if (!isFirst) {
  // Recovery stamps its own events with the real time, so the agent's last step shows when the host died.
  const views = await Promise.all((await runtime.listSessions()).map(({ id }) => runtime.viewSession(id)));
  const rows = (await Promise.all(views.map((view) => view.transcript()))).flat();
  clock.suspend(Math.max(...rows.filter(({ type }) => type !== 'end').map(({ at }) => at)) + HOUR);
}
// The clock does not wait for the disk, so no deadline of real work may be near.
const names = ['startup', 'finalization', 'turnStart', 'command', 'cancel', 'turn', 'close', 'store', 'limitWait'];
const options = {
  ...{ agent: 'scripted', cwd, permissions: 'allow-edits', rules: RULES, budget: BUDGET },
  ...{
    onInterrupted: 'continue',
    onUsageLimit: 'wait',
    timeouts: Object.fromEntries(names.map((name) => [name, 1e9])),
  },
  onRequest: ({ action }) => ({ type: action.command === 'npm install' ? 'approve' : 'defer' }),
};
let isOver = false;
const results = Promise.allSettled(
  TASKS.map((task) => runtime.run(`Task ${task}`, { ...options, id: `task-${task}` })),
);
results.then(() => {
  isOver = true;
});

// A person looks at the inbox every three hours, raises the budget and allows the pushes.
for (let minutes = 1; !isOver; minutes++) {
  await clock.advance(60_000);
  // A trip to the disk each minute keeps the clock from running far ahead of the sessions' own.
  await stat(cwd);
  for (const { id } of minutes % 180 === 0 ? await runtime.listRequests() : [])
    runtime.respond(id, { type: 'approve' }).catch(() => {});
}
console.log(JSON.stringify((await results).map(({ value, reason }) => value?.text ?? reason.message)));
await runtime.close();
