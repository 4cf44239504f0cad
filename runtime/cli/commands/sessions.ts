import { hostname } from 'node:os';
import { type Command, Option } from 'commander';
import type { SessionInfo } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { shortId } from '../ids.js';
import type { Span } from '../screen.js';
import { ago, type Listing, printList, tildePath } from '../table.js';
import { type CommonFlags, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption, quantity } from './define.js';

interface Flags extends CommonFlags {
  agent?: string;
  needsInput?: true;
  limit?: number;
}

const SCREENFUL = 20;

const ABOUT: About = {
  summary: 'list sessions',
  description: 'List sessions, the latest first. OWNER is the process that has one open.',
  examples: ['reins sessions', 'reins sessions --needs-input', "reins sessions --agent claude --json | jq -r '.[].id'"],
};

const TABLE: Listing<SessionInfo> = {
  headings: ['ID', 'AGENT', 'STATE', 'OWNER', 'UPDATED', 'FOLDER'],
  row: (info) => [shortId(info.id), info.agent, stateOf(info), ownerOf(info), ago(info.updatedAt), folderOf(info)],
  empty: 'No sessions. `reins run` and `reins chat` start one.',
  cut: 'start',
};

/** Adds `reins sessions`. */
export function addSessionsCommand(program: Command): void {
  define(program, 'sessions', ABOUT, [
    new Option('--agent <name>', "only this agent's"),
    new Option('--needs-input', 'only those that wait for a response'),
    new Option('--limit <count>', `the most to list (default: ${SCREENFUL} on a terminal, else all)`).argParser(
      quantity({ '': 1 }, '50'),
    ),
    jsonOption(),
  ]).action((flags: Flags) =>
    withRuntime(flags, async ({ runtime, screen }) => {
      const { agent, needsInput, json, limit = screen.isLive && !json ? SCREENFUL : undefined } = flags;
      const found = await runtime.listSessions({ agent, needsInput, limit: limit === undefined ? limit : limit + 1 });
      const empty = agent || needsInput || limit === 0 ? 'No sessions match.' : TABLE.empty;
      printList(screen, found.slice(0, limit), json, { ...TABLE, empty });
      if (flags.limit === undefined && limit && found.length > limit)
        screen.note('There are more. See --limit.', 'dim');
      return EXIT.completed;
    }),
  );
}

function stateOf({ state, needsInput }: SessionInfo): Span {
  if (needsInput) return ['needs input', 'yellow'];
  return [state, state === 'busy' ? 'green' : state === 'retired' ? 'red' : undefined];
}

function folderOf({ cwd, sourceCwd }: SessionInfo): string {
  return sourceCwd ? `${tildePath(sourceCwd)} (worktree)` : tildePath(cwd);
}

function ownerOf({ heldBy }: SessionInfo): string {
  if (!heldBy) return '-';
  return heldBy.hostname === hostname() ? `pid ${heldBy.pid}` : `pid ${heldBy.pid}@${heldBy.hostname}`;
}
