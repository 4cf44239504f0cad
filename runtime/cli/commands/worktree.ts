import { type Command, Option } from 'commander';
import type { Worktree } from '../../index.js';
import { styleOfDiff } from '../asking/ask-approval.js';
import { EXIT } from '../exit-codes.js';
import { findSession } from '../ids.js';
import type { Screen } from '../screen.js';
import { exactText, jsonLine } from '../terminal-text.js';
import { type CommonFlags, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption } from './define.js';

interface Flags extends CommonFlags {
  force?: boolean;
}

const PATH: About = {
  summary: 'print where it is',
  description: "Print the path of a session's worktree.",
  examples: ['cd "$(reins worktree path 3f2a)"', 'reins worktree path 3f2a --json'],
};

const DIFF: About = {
  summary: 'print all that has changed in it',
  description: "Print a patch of all that has changed in a session's worktree, committed or not.",
  examples: ['reins worktree diff 3f2a', 'reins worktree diff 3f2a | git apply'],
};

const REMOVE: About = {
  summary: 'remove it and its branch',
  description: "Remove a session's worktree and its branch, unless they hold work that is nowhere else.",
  examples: ['reins worktree remove 3f2a', 'reins worktree remove 3f2a --force'],
};

/** Adds `reins worktree` and its commands. */
export function addWorktreeCommand(program: Command): void {
  const group = program
    .command('worktree')
    .summary("see or remove a session's git worktree")
    .description('See or remove the git worktree that --worktree made for a session.')
    .addHelpText('after', `\nExamples:\n  ${[PATH, DIFF, REMOVE].map(({ examples }) => examples[0]).join('\n  ')}`);
  define(group, 'path <session>', PATH, [jsonOption('write its path, branch and base commit as JSON')]).action(
    onWorktree(async ({ path, branch, base }, screen, { json }) =>
      screen.write(json ? jsonLine({ path, branch, base }) : `${path}\n`),
    ),
  );
  define(group, 'diff <session>', DIFF).action(onWorktree(printDiff));
  define(group, 'remove <session>', REMOVE, [new Option('--force', 'discard that work')]).action(
    onWorktree(async (worktree, screen, { force }) => {
      await worktree.remove({ force });
      screen.note(`Removed the worktree and its branch ${worktree.branch}.`);
    }),
  );
}

function onWorktree(
  act: (worktree: Worktree, screen: Screen, flags: Flags) => Promise<void>,
): (id: string, flags: Flags) => Promise<void> {
  return (id, flags) =>
    withRuntime(flags, async ({ runtime, screen }) => {
      await act(await runtime.worktree((await findSession(runtime, id)).id), screen, flags);
      return EXIT.completed;
    });
}

async function printDiff(worktree: Worktree, screen: Screen): Promise<void> {
  const diff = await worktree.diff();
  if (diff === '') screen.note('Nothing has changed.');
  // A patch with one character dropped would not apply, or would apply wrongly.
  else if (!screen.isLive) process.stdout.write(diff);
  else for (const line of exactText(diff).replace(/\n$/, '').split('\n')) screen.print([line, styleOfDiff(line)]);
}
