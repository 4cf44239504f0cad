import { type Command, Option } from 'commander';
import { ReinsError, type Runtime, type SessionInfo } from '../../index.js';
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
  needsInput?: true;
  limit?: number;
}

const ABOUT: About = {
  summary: 'list sessions',
  description: 'List sessions, the latest first. OWNER is the process that has one open.',
  examples: ['reins sessions', 'reins sessions --needs-input', "reins sessions --agent claude --json | jq -r '.[].id'"],
};

/** A session, with its title if a table is to show it. */
type Listed = SessionInfo & { title?: string };

function tableOn(screen: Screen): Listing<Listed> {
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
      info.title ?? '-',
    ],
    empty: 'No sessions. `reins run` and `reins chat` start one.',
    optional: ['OWNER', 'FOLDER', 'UPDATED', 'AGENT', 'COST'],
  };
}

/** Adds `reins sessions`. */
export function addSessionsCommand(program: Command): void {
  define(program, 'sessions', ABOUT, [
    new Option('--agent <name>', "only this agent's"),
    new Option('--needs-input', 'only those that wait for a response'),
    limitOption(),
    jsonOption(),
  ]).action((flags: Flags) =>
    withRuntime(flags, async ({ runtime, screen }) => {
      const { agent, needsInput } = flags;
      const table = tableOn(screen);
      const empty = agent || needsInput || flags.limit === 0 ? 'No sessions match.' : table.empty;
      const read = async (limit: number | undefined): Promise<Listed[]> => {
        const sessions: Listed[] = await runtime.listSessions({ agent, needsInput, limit });
        if (!flags.json) for (const info of sessions) info.title = await titleOf(runtime, info);
        return sessions;
      };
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

/** Its `metadata.title`, as in the console, or else the start of its first prompt. */
async function titleOf(runtime: Runtime, { id, metadata }: SessionInfo): Promise<string | undefined> {
  if (typeof metadata?.title === 'string' && metadata.title) return summary(metadata.title);
  try {
    const view = await runtime.viewSession(id);
    const last = await view.lastSeq();
    for await (const { type, data, seq } of last > 0 ? view.events() : []) {
      if (type === 'turn.queued' && data.prompt) return summary(data.prompt);
      if (seq >= last) break;
    }
  } catch (error) {
    // It may have been deleted since it was listed.
    if (!(error instanceof ReinsError && error.code === 'not_found')) throw error;
  }
  return undefined;
}

function folderOf({ cwd, sourceCwd }: SessionInfo): string {
  return sourceCwd ? `${tildePath(sourceCwd)} (worktree)` : tildePath(cwd);
}
