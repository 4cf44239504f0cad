import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile, startScriptedModel } from 'agent-reins/testing';

const [claude, codex] = ['claude', 'codex'].map((kind) => agentProfile(kind));
const PLAN = { code: 'write the code.', docs: 'write the docs.' };
const REVIEWS = [
  { accepted: false, change: 'add a test.' },
  { accepted: true, change: '' },
];

export const TASKS = ['plan', 'code', 'docs', 'review1', 'revise', 'review2'];
/** The tasks that run a command, which needs an approval and appends a line to the file of the task's name. */
export const COMMANDS = { code: claude, docs: codex, revise: claude };
export const OUTPUT = {
  ...{ plan: PLAN, confirmation: { type: 'approve' }, reviews: REVIEWS },
  ...{ code: 'Done: code.', docs: 'Done: docs.', revision: 'Done: revise.' },
};

/** Each mention of a task in a text. A continuation quotes its task, which is not the prompt sent again. */
export const tasksIn = (text) =>
  [...text.matchAll(/(.*?)Task (\w+): /gsy)].map(([, lead, task]) => ({
    task,
    isQuoted: lead.includes('was interrupted'),
  }));

/**
 * A model for both agents, which answers from the conversation and the workspace alone, so that it can go on after any
 * interruption. `calls` has the `task` of each request, the `prompts` in its conversation, and whether it is a prompt's first.
 */
export async function startReleaseModel(cwd) {
  const calls = [];
  const model = await startScriptedModel(({ messages, toolResults }) => {
    const mentions = messages.flatMap(({ role, text }) => (role === 'user' ? tasksIn(text) : []));
    const { task, isQuoted } = mentions.at(-1) ?? {};
    const latest = messages.at(-1);
    calls.push({
      ...{ task, at: Date.now(), prompts: mentions.filter((one) => !one.isQuoted).map((one) => one.task) },
      isFirst: !isQuoted && toolResults.length === 0 && latest.role === 'user' && tasksIn(latest.text).length > 0,
    });
    if (task === 'plan') return claude.answer(PLAN)[0];
    if (task?.startsWith('review')) return { text: [...JSON.stringify(REVIEWS[task.at(-1) - 1])], paceMs: 2 };
    if (!task) return 'There is no task in this conversation.';
    if (existsSync(join(cwd, task))) return { text: [...`Done: ${task}.`], paceMs: 5 };
    return { toolCalls: [COMMANDS[task].tools.command(`echo ran >> '${join(cwd, task)}'; sleep 0.1`)] };
  });
  return { model, calls };
}
