// In a git repository: node bot.mjs tasks.txt
// Stop it in any way, and the same command carries on.
import { createRuntime, tool } from 'agent-reins';
import { askOnTerminal, print } from 'agent-reins/terminal';
import { z } from 'zod';
import { readTasks } from './tasks.mjs';

/** The agents that a task may name, and who reviews each one's work. */
const REVIEWERS = new Map([
  ['claude', 'codex'],
  ['codex', 'claude'],
]);

const Review = z.object({ accepted: z.boolean(), reason: z.string() });

const [file = 'tasks.txt'] = process.argv.slice(2);
const tasks = await readTasks(file, REVIEWERS).catch((error) => {
  console.error(`${file}: ${error.message}`);
  process.exit(2);
});

// As a tool, the diff stays out of the prompt, which must be the same on every start.
const diff = tool({
  description: 'Shows the change that is under review',
  input: z.object({}),
  readOnly: true,
  /** @returns {Promise<string>} */
  run: async (_, { sessionId }) => (await runtime.worktree(sessionId.replace(/-review$/, ''))).diff(),
});

const runtime = await createRuntime({ store: `${file}.db`, limits: { processes: 2 }, tools: { diff } });

/** @param {import('./tasks.mjs').Task} task */
async function doTask({ id, text, agent, reviewer }) {
  const { cwd } = await runtime.run(text, {
    id: 'work',
    sessionId: id,
    onInterrupted: 'continue',
    agent,
    auth: 'inherit',
    workspace: { type: 'worktree' },
    permissions: 'allow-edits',
    onRequest: askOnTerminal(`${agent}: ${text}`),
  });
  const { output } = await runtime.run(`Call the diff tool, and review how this task was done: ${text}`, {
    id: 'review',
    sessionId: `${id}-review`,
    onInterrupted: 'continue',
    agent: reviewer,
    auth: 'inherit',
    cwd,
    tools: ['diff'],
    output: Review,
  });
  return { status: output.accepted ? 'accepted' : 'rejected', details: `${output.reason}\n${cwd}` };
}

await Promise.all(
  tasks.map(async (task) => {
    const { status, details } = await doTask(task).catch((error) => ({ status: 'failed', details: error.message }));
    if (status !== 'accepted') process.exitCode = 1;
    await print(`${status} ${task.id} ${task.text}\n${details.replace(/^/gm, '  ')}`);
  }),
);
await runtime.close();
