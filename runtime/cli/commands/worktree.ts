import { type Command, Option } from 'commander';
import type { Worktree } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { shortId } from '../ids.js';
import { printPatch } from '../print-patch.js';
import { printList, tildePath } from '../table.js';
import { jsonLine } from '../terminal-text.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { duration, findWorktree, newWorktreeOptions, type WorktreeFlags } from '../worktree-flags.js';
import { type About, define, jsonOption } from './define.js';

interface Flags extends CommonFlags, WorktreeFlags {
  cwd?: string;
  sandbox?: boolean;
  timeout?: number;
  message?: string;
  force?: boolean;
}

const ABOUT = {
  create: {
    summary: 'make one, for sessions to share',
    description:
      'Make a worktree and set it up, and print its id. If it exists under that id already, nothing is made.',
    examples: [
      "reins worktree create fix --copy .env --setup 'npm ci'",
      'reins run claude --in-worktree fix "Fix the failing test"',
    ],
  },
  list: {
    summary: 'list those that create has made',
    description: "List the worktrees that create has made. `reins sessions` shows a session's own.",
    examples: ['reins worktree list', 'reins worktree list --json'],
  },
  path: {
    summary: 'print where it is',
    description: 'Print the path of a worktree.',
    examples: ['cd "$(reins worktree path 3f2a)"', 'reins worktree path 3f2a --json'],
  },
  diff: {
    summary: 'print all that has changed in it',
    description: 'Print a patch of all that has changed in a worktree, committed or not.',
    examples: ['reins worktree diff 3f2a', 'reins worktree diff 3f2a | git apply'],
  },
  exec: {
    summary: 'run a command in it',
    description:
      "Run a command in a worktree, where its agents' commands run. One argument is a line for sh, and several are a program and its arguments.",
    examples: ['reins worktree exec fix -- npm test', "reins worktree exec fix 'make && make check'"],
    exitCodes: "It exits with the command's own code.",
  },
  commit: {
    summary: 'commit its changes',
    description: "Commit all that is not ignored to a worktree's branch, and print the commit. No hook runs.",
    examples: ['reins worktree commit fix -m "Fix the failing test"', 'reins worktree commit 3f2a -m Fix --json'],
  },
  remove: {
    summary: 'remove it, and a branch that was made for it',
    description: 'Remove a worktree, and its branch if Reins made that, unless they hold work that is nowhere else.',
    examples: ['reins worktree remove 3f2a', 'reins worktree remove 3f2a --force'],
  },
} satisfies Record<string, About>;

/** Adds `reins worktree` and its commands. */
export function addWorktreeCommand(program: Command): void {
  const examples = Object.values<About>(ABOUT).map((about) => about.examples[0]);
  const group = program
    .command('worktree')
    .summary('make, check, commit or remove a git worktree')
    .description("Make, check, commit or remove a git worktree. The id of one that --worktree made is its session's.")
    .addHelpText('after', `\nExamples:\n  ${examples.join('\n  ')}`);
  define(group, 'create [id]', ABOUT.create, [
    new Option('--cwd <folder>', 'a folder in the repository (default: the current folder)'),
    ...newWorktreeOptions(),
    new Option('--sandbox', 'run its commands and its agents in the sandbox'),
    jsonOption('write its id, paths, branch and base commit as JSON'),
  ]).action((id: string | undefined, flags: Flags) => withRuntime(flags, (context) => create(context, id, flags)));
  define(group, 'list', ABOUT.list, [jsonOption()]).action((flags: Flags) =>
    withRuntime(flags, (context) => list(context, flags)),
  );
  define(group, 'path <id>', ABOUT.path, [jsonOption('write its path, branch and base commit as JSON')]).action(
    onWorktree(async ({ path, branch, base }, { screen }, { json }) =>
      screen.write(json ? jsonLine({ path, branch, base }) : `${path}\n`),
    ),
  );
  define(group, 'diff <id>', ABOUT.diff).action(
    onWorktree(async (worktree, { screen }) => printPatch(screen, await worktree.diff())),
  );
  define(group, 'exec <id> <command...>', ABOUT.exec, [
    new Option('--timeout <time>', "how long it may take (default: as long as the worktree's setup)").argParser(
      duration,
    ),
  ]).action((id: string, words: string[], flags: Flags) =>
    withRuntime(flags, async ({ runtime, screen, stop }) => {
      const options = { timeoutMs: flags.timeout, signal: stop.cancel, onOutput: (text: string) => screen.write(text) };
      const worktree = await findWorktree(runtime, id);
      return (await worktree.exec(words.length === 1 ? words.join() : words, options)).exitCode;
    }),
  );
  define(group, 'commit <id>', ABOUT.commit, [
    new Option('-m, --message <text>', "the commit's message").makeOptionMandatory(),
    jsonOption('write the commit, and whether it is new, as JSON'),
  ]).action(
    onWorktree(async (worktree, { screen }, { message = '', json }) => {
      const result = await worktree.commit(message);
      screen.write(json ? jsonLine(result) : `${result.commit}\n`);
      if (!result.created) screen.note('There was nothing to commit.');
      for (const path of result.leftOut ?? []) screen.note(`Left out, since a rule denies reading it: ${path}`);
    }),
  );
  define(group, 'remove <id>', ABOUT.remove, [new Option('--force', 'discard that work')]).action(
    onWorktree(async (worktree, { screen }, { force }) => {
      await worktree.remove({ force });
      screen.note(`Removed the worktree, and its branch ${worktree.branch} if that was made for it.`);
    }),
  );
}

function onWorktree(
  act: (worktree: Worktree, context: Context, flags: Flags) => Promise<void>,
): (id: string, flags: Flags) => Promise<void> {
  return (id, flags) =>
    withRuntime(flags, async (context) => {
      await act(await findWorktree(context.runtime, id), context, flags);
      return EXIT.completed;
    });
}

async function create({ runtime, screen, stop }: Context, id: string | undefined, flags: Flags): Promise<number> {
  const { cwd, branch, base, copy, setup, setupTimeout, sandbox, json } = flags;
  const making = runtime.createWorktree({
    ...{ id, cwd, branch, base, copy, setup, timeouts: { setup: setupTimeout }, signal: stop.cancel },
    ...(sandbox && { executor: { type: 'sandbox' } }),
    onOutput: (text) => screen.note(text.replace(/\n$/, ''), 'dim'),
  });
  const worktree = await screen.during('Making the worktree', making);
  if (!json) screen.note(`${tildePath(worktree.path)}, on ${worktree.branch}`, 'dim');
  screen.write(json ? jsonLine(worktree) : `${worktree.id}\n`);
  return EXIT.completed;
}

async function list({ runtime, screen }: Context, { json }: Flags): Promise<number> {
  printList(screen, await runtime.listWorktrees(), json, {
    headings: ['ID', 'BRANCH', 'MADE FROM'],
    row: ({ id, branch, sourceCwd }) => [shortId(id), branch, tildePath(sourceCwd)],
    empty: 'There are no worktrees. Make one with `reins worktree create`.',
    cut: 'start',
  });
  return EXIT.completed;
}
