import { createReadStream, fstatSync } from 'node:fs';
import { type Command, Option } from 'commander';
import type { Runtime } from '../../index.js';
import { parseJson, readText } from '../asking/read-text.js';
import { EXIT_CODES_HELP } from '../exit-codes.js';
import { jsonLine } from '../terminal-text.js';
import { describeOutcome } from '../turns/describe-outcome.js';
import { giveBack, type SessionFlags, takeSession, whereToFind } from '../turns/take-session.js';
import { type Context, usageError, withRuntime } from '../with-runtime.js';
import { type BudgetFlags, budgetOf, budgetOptions } from './budget-flags.js';
import { type About, checkAuth, define, jsonOption, MODES_HELP, sessionOptions } from './define.js';

interface RunFlags extends SessionFlags, BudgetFlags {
  schema?: string;
}

const ABOUT: About = {
  summary: 'give an agent one task',
  description:
    'Give an agent one task. The answer goes to stdout, and progress to stderr. With no prompt, stdin is the ' +
    'prompt. A last argument of - adds stdin to the prompt. With --session or --continue, the agent may be left out.',
  notes: `${MODES_HELP}\nWith no terminal, what would be asked is denied and then listed.`,
  examples: [
    'reins run claude "Fix the failing test"',
    'reins run claude "Review src/" --permissions read-only > review.md',
    'reins run claude --worktree --permissions allow-edits < task.md',
    'git diff | reins run codex "Review this" - --schema review.json',
    'reins run --session 3f2a "Now add a test"',
    'reins run claude --auth inherit "Explain main.c"   # a key in the environment',
    'reins run claude -- "--force is ignored. Why?"     # a dash comes first',
  ],
  exitCodes: EXIT_CODES_HELP,
};

/** Adds `reins run`. */
export function addRunCommand(program: Command): void {
  define(program, 'run [agent] [prompt...]', ABOUT, [
    ...sessionOptions(),
    ...budgetOptions('the task'),
    new Option('--schema <file>', 'answer in JSON that fits this JSON Schema'),
    jsonOption('write every event to stdout, one a line'),
  ])
    .usage('[options] <agent> ["prompt"] [-]')
    .hook('preAction', checkAuth)
    .action((_agent, _prompt, flags: RunFlags, { args }: Command) =>
      withRuntime(flags, (context) => run(context, args, flags)),
    );
}

async function run(context: Context, words: string[], flags: RunFlags): Promise<number> {
  const { runtime, screen, stop } = context;
  const hasAgent = (flags.session === undefined && !flags.continue) || (await namesAgent(runtime, words));
  const agent = hasAgent ? words[0] : undefined;
  if (hasAgent && agent === undefined) throw usageError('Name an agent and a task: reins run <agent> "<prompt>".');
  const output = flags.schema === undefined ? undefined : await readSchema(flags.schema, stop.cancel);
  const prompt = await promptOf(context, words.slice(hasAgent ? 1 : 0));

  const began = performance.now();
  const taken = await takeSession(context, agent, flags, flags.json ? 'json' : output ? 'progress' : 'text');
  const { session, watcher } = taken;
  const turn = await session
    .send(prompt, { output, budget: budgetOf(flags), signal: stop.cancel })
    .catch(async (error: unknown) => {
      await giveBack(context, taken);
      throw error;
    });
  await watcher.watch(turn.id);
  await session.close({ force: true });
  await watcher.watch();

  const outcome = await turn.outcome();
  if (!flags.json) {
    if (outcome.outputSource) screen.write(jsonLine(outcome.output, 2));
    screen.note(`\n${describeOutcome(outcome, performance.now() - began)}`, 'dim');
    if (flags.store !== ':memory:') screen.note(whereToFind(context, taken, 'run'), 'dim');
    else if (taken.worktree) screen.note(`Its changes are in ${taken.worktree.path}`, 'dim');
  }
  return watcher.conclude(outcome);
}

/** Whether the first word is an agent, where that may be left out. */
async function namesAgent({ agents }: Runtime, words: string[]): Promise<boolean> {
  const names = [...agents.kinds().map(({ kind }) => kind), ...(await agents.list()).map(({ name }) => name)];
  return names.includes(words[0] ?? '') || words.filter((word) => word !== '-').length > 1;
}

/** Stdin is read only when asked for or needed, since a parent may hold it open and never write. */
async function promptOf({ screen, stop }: Context, words: string[]): Promise<string> {
  const isAsked = words.at(-1) === '-';
  const parts = isAsked ? words.slice(0, -1) : words;
  if (parts.length > 1)
    throw usageError('The prompt is more than one argument. Put it in quotes: reins run <agent> "<prompt>".');
  if (isAsked || (parts.length === 0 && !process.stdin.isTTY)) {
    const reading = readText(process.stdin, 'Stdin', stop.cancel);
    if (process.stdin.isTTY) screen.note('Type the text, and end it with Ctrl-D.', 'dim');
    parts.push((await (process.stdin.isTTY ? reading : screen.during('Reading stdin', reading))).trimEnd());
  } else if (fstatSync(0).isFIFO() || fstatSync(0).isFile()) {
    screen.note('! Stdin is not read. To add it to the prompt, end with the argument -.', 'yellow');
  }
  const prompt = parts.filter((part) => part.trim()).join('\n\n');
  if (prompt === '') throw usageError('The prompt is empty. Give it in quotes, or on stdin.');
  return prompt;
}

async function readSchema(path: string, signal: AbortSignal): Promise<object> {
  const name = `The schema ${path}`;
  const schema = parseJson(await readText(createReadStream(path), name, signal), name);
  if (typeof schema === 'object' && schema !== null && !Array.isArray(schema)) return schema;
  throw usageError(`${name} is not a JSON Schema. Give an object, such as {"type": "string"}.`);
}
