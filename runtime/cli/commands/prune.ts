import { type Command, Option } from 'commander';
import { EXIT } from '../exit-codes.js';
import { jsonLine } from '../terminal-text.js';
import { type CommonFlags, usageError, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption } from './define.js';
import { quantity } from './quantity.js';

interface Flags extends CommonFlags {
  olderThan?: number;
  maxSize?: number;
}

/** There is no `m`, which one person means as minutes and another as months. */
const MS = { s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const BYTES = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

const ABOUT: About = {
  summary: 'delete old sessions',
  description:
    'Delete old sessions and their history. One that is open, or has a parked request or a queued turn, is spared. ' +
    'Worktrees stay: git worktree list shows them.',
  examples: ['reins prune --older-than 30d', 'reins prune --max-size 500MB'],
};

/** Adds `reins prune`. */
export function addPruneCommand(program: Command): void {
  define(program, 'prune', ABOUT, [
    new Option('--older-than <age>', 'those unchanged for this long, in s, min, h, d or w').argParser(
      quantity(MS, '90min, 12h, 30d or 2w'),
    ),
    new Option('--max-size <size>', 'the oldest, until the store is no larger than this').argParser(
      quantity(BYTES, '500MB or 2GB'),
    ),
    jsonOption('write the deleted ids as a JSON array'),
  ]).action((flags: Flags) =>
    withRuntime(flags, async ({ runtime, screen }) => {
      const { olderThan: maxAgeMs, maxSize: maxBytes } = flags;
      if ((maxAgeMs ?? maxBytes) === undefined)
        throw usageError('Say what to delete: --older-than 30d, or --max-size 500MB.');
      const ids = await screen.during('Pruning', runtime.prune({ maxAgeMs, maxBytes }));
      screen.write(flags.json ? jsonLine(ids) : `Deleted ${ids.length} session${ids.length === 1 ? '' : 's'}.\n`);
      return EXIT.completed;
    }),
  );
}
