import { type Command, Option } from 'commander';
import type { SessionInfo } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { shortId } from '../ids.js';
import type { Span } from '../screen.js';
import { ago, type Listing, printLatest, processOf, tildePath } from '../table.js';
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

const TABLE: Listing<SessionInfo> = {
  headings: ['ID', 'AGENT', 'STATE', 'OWNER', 'UPDATED', 'FOLDER'],
  row: (info) => [shortId(info.id), info.agent, stateOf(info), processOf(info), ago(info.updatedAt), folderOf(info)],
  empty: 'No sessions. `reins run` and `reins chat` start one.',
  cut: 'start',
};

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
      const empty = agent || needsInput || flags.limit === 0 ? 'No sessions match.' : TABLE.empty;
      await printLatest(screen, flags, (limit) => runtime.listSessions({ agent, needsInput, limit }), {
        ...TABLE,
        empty,
      });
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
