import { type Command, Option } from 'commander';
import type { SessionInfo } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { shortId } from '../ids.js';
import type { Screen, Span } from '../screen.js';
import { ago, type Listing, printLatest, processOf, tildePath } from '../table.js';
import { clip, summary } from '../terminal-text.js';
import { formatDollars } from '../turns/describe-outcome.js';
import { type CommonFlags, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption, limitOption } from './define.js';

interface Flags extends CommonFlags {
  agent?: string;
  search?: string;
  needsInput?: true;
  limit?: number;
}

const ABOUT: About = {
  summary: 'list sessions',
  description: 'List sessions, the latest first. OWNER is the process that has one open.',
  examples: ['reins sessions', 'reins sessions --needs-input', "reins sessions --agent claude --json | jq -r '.[].id'"],
};

function tableOn(screen: Screen): Listing<SessionInfo> {
  const folderWidth = Math.floor(screen.width / 5);
  return {
    headings: ['ID', 'AGENT', 'STATE', 'OWNER', 'UPDATED', 'COST', 'FOLDER', 'TITLE'],
    row: (info) => [
      shortId(info.id),
      info.agent,
      stateOf(info),
      processOf(info),
      ago(info.updatedAt),
      info.usage?.costUsd ? formatDollars(info.usage.costUsd) : '-',
      clip(folderOf(info), folderWidth, 'start'),
      summary(info.title ?? '-'),
    ],
    empty: 'No sessions. `reins run` and `reins chat` start one.',
    optional: ['OWNER', 'FOLDER', 'UPDATED', 'AGENT', 'COST'],
  };
}

/** Adds `reins sessions`. */
export function addSessionsCommand(program: Command): void {
  define(program, 'sessions', ABOUT, [
    new Option('--agent <name>', "only this agent's"),
    new Option('--search <words>', 'only those with these words in their title, model or folder'),
    new Option('--needs-input', 'only those that wait for a response'),
    limitOption(),
    jsonOption(),
  ]).action((flags: Flags) =>
    withRuntime(flags, async ({ runtime, screen }) => {
      const { agent, search, needsInput } = flags;
      const table = tableOn(screen);
      const empty = agent || search || needsInput || flags.limit === 0 ? 'No sessions match.' : table.empty;
      const read = (limit: number | undefined): Promise<SessionInfo[]> =>
        runtime.listSessions({ agent, search, needsInput, limit });
      await printLatest(screen, flags, read, { ...table, empty });
      return EXIT.completed;
    }),
  );
}

/** A session's state, or that it waits for a person. */
export function stateOf({ state, needsInput, postponed }: SessionInfo): Span {
  if (postponed) return ['usage limit', 'yellow'];
  if (needsInput) return ['needs input', 'yellow'];
  return [state, state === 'busy' ? 'green' : state === 'retired' ? 'red' : undefined];
}

function folderOf({ cwd, sourceCwd }: SessionInfo): string {
  return sourceCwd ? `${tildePath(sourceCwd)} (worktree)` : tildePath(cwd);
}
