// In a git repository: node bot.mjs tasks.txt [--setup COMMAND] [--test COMMAND]
// Stop it in any way, and the same command carries on.
import { parseArgs } from 'node:util';
import { createRuntime } from 'agent-reins';
import { startWorkflow } from 'agent-reins/actors';
import { print } from 'agent-reins/terminal';
import { toPromise } from 'xstate';
import { readTasks } from './tasks.mjs';
import { diffTool, messageOf, taskMachine } from './workflow.mjs';

/** The agents that a task may name, and who reviews each one's work. */
const REVIEWERS = new Map([
  ['claude', 'codex'],
  ['codex', 'claude'],
]);

const { positionals, values: commands } = parseArgs({
  allowPositionals: true,
  options: {
    setup: { type: 'string', default: '[ ! -f package-lock.json ] || npm ci' },
    test: { type: 'string', default: '[ ! -f package.json ] || npm test' },
  },
});
const [file = 'tasks.txt'] = positionals;
const tasks = await readTasks(file, REVIEWERS).catch((error) => {
  console.error(`${file}: ${error.message}`);
  process.exit(2);
});

/** @type {import('agent-reins').Runtime} */
const runtime = await createRuntime({
  store: `${file}.db`,
  limits: { processes: 2 },
  tools: { diff: diffTool(() => runtime) },
});
const machine = taskMachine(runtime, commands);

await Promise.all(
  tasks.map(async (task) => {
    const { status, details } = await startWorkflow(runtime, machine, { id: task.id, input: task })
      .then(toPromise)
      .catch((error) => ({ status: 'failed', details: messageOf(error) }));
    if (status !== 'accepted') process.exitCode = 1;
    await print(`${status} ${task.id} ${task.text}\n${details.replace(/^/gm, '  ')}`);
  }),
);
await runtime.close();
