import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import {
  ASK_KIND,
  type Budget,
  type PermissionMode,
  ReinsError,
  type Rules,
  type Runtime,
  type Session,
  type SessionInfo,
  type Worktree,
} from '../../index.js';
import { storingIn } from '../conversation-flag.js';
import { choose, findSession, idWord, isGenerated, suggest } from '../ids.js';
import { rulesIn } from '../rule-flags.js';
import { tildePath } from '../table.js';
import { type CommonFlags, type Context, usageError } from '../with-runtime.js';
import { findWorktree, type WorktreeFlags } from '../worktree-flags.js';
import { TurnWatcher, type Watching } from './turn-watcher.js';

/** The options of `run` and `chat` that choose a session. */
export interface SessionFlags extends CommonFlags, Rules, WorktreeFlags {
  session?: string;
  continue?: boolean;
  cwd?: string;
  worktree?: boolean;
  inWorktree?: string;
  sandbox?: boolean;
  copyLogin?: boolean;
  checkpoints?: boolean;
  permissions?: PermissionMode;
  auth?: 'subscription' | 'inherit';
  model?: string;
  onUsageLimit?: 'fail' | 'wait';
  storeConversation?: boolean;
  wait?: boolean;
}

/** A session that this process holds. */
export interface Taken {
  session: Session;
  watcher: TurnWatcher;
  isNew: boolean;
  worktree?: Worktree;
  /** Whether that was made before. */
  isShared: boolean;
}

const MIN_ABBREVIATION = 4;
const LOOKS_GENERATED = /^[0-9a-f]{8}(-[0-9a-f-]*)?$/;

/** Starts the session that the command line describes, or continues the one that it names. */
export async function takeSession(
  context: Context,
  agent: string | undefined,
  flags: SessionFlags,
  format: Watching['format'],
  budget?: Budget,
): Promise<Taken> {
  const { runtime, screen, stop } = context;
  const named = flags.session === undefined ? undefined : await findNamed(runtime, flags.session, agent);
  const stored = flags.continue ? await findLatest(runtime, flags.cwd ?? '.', agent) : named;
  const name = stored?.agent ?? agent;
  if (name === undefined) throw usageError('Name an agent, such as claude, or pass --session. See `reins doctor`.');
  const { cwd, permissions, auth, model, onUsageLimit, wait } = flags;
  const options = {
    permissions,
    rules: rulesIn(flags),
    auth,
    model,
    onUsageLimit,
    budget,
    checkpoints: flags.checkpoints,
    signal: stop.cancel,
    ...storingIn(flags),
  };
  if (flags.copyLogin && !flags.sandbox) throw usageError('--copy-login goes with --sandbox.');
  // The runtime says why the session of a program's question takes no prompt.
  if (stored && stored.kind !== ASK_KIND) await checkContinuable(stored, agent, flags);
  const { branch, base, copy, setup, setupTimeout } = flags;
  if (!flags.worktree && (branch ?? base ?? copy ?? setup ?? setupTimeout) !== undefined)
    throw usageError('--branch, --base, --copy, --setup and --setup-timeout go with --worktree.');
  const shared = flags.inWorktree === undefined ? undefined : await findWorktree(runtime, flags.inWorktree);
  if (stored && shared && !`${stored.cwd}/`.startsWith(`${shared.path}/`)) throw keepsItsPlace(stored, '--in-worktree');
  stop.hasAgent = true;
  const showing = runtime.observe().subscribe((event) => {
    if (event.type === 'setup.output') screen.note(event.data.text.replace(/\n$/, ''), 'dim');
  });
  const opening = stored
    ? runtime.openSession(stored.id, { ...options, cwd: flags.continue ? undefined : cwd })
    : runtime.startSession({
        ...{ ...options, agent: name, id: flags.session, cwd },
        ...(flags.worktree && {
          workspace: { type: 'worktree', branch, base, copy, setup },
          timeouts: { setup: setupTimeout },
        }),
        ...(shared && { workspace: { type: 'worktree', id: shared.id } }),
        ...(flags.sandbox && { executor: { type: 'sandbox' }, copyLogin: flags.copyLogin }),
      });
  const session = await screen.during(`Starting ${name}`, opening).finally(() => showing.unsubscribe());
  stop.force.addEventListener('abort', () => void session.close({ force: true }));
  const { permissions: mode, sourceCwd, sandboxed } = await findSession(runtime, session.id);
  const worktree = sourceCwd ? await runtime.worktree(session.id) : undefined;
  if (format !== 'json') {
    const place = worktree ? `worktree ${worktree.branch}` : tildePath(session.cwd);
    const parts = [name, mode, sandboxed && 'sandbox', stored && 'continued', place];
    screen.explain(parts.filter(Boolean).join(' · '), 'dim');
  }
  const after = stored ? await session.lastSeq() : 0;
  const watching = { session, after, workspace: session.cwd, permissions: mode, format, wait };
  return {
    session,
    watcher: new TurnWatcher(context, watching),
    isNew: !stored,
    worktree,
    isShared: shared !== undefined,
  };
}

/** Closes a session that got no turn. If it is new, nothing is kept of it. */
export async function giveBack({ runtime }: Context, { session, isNew, worktree, isShared }: Taken): Promise<void> {
  await session.close({ force: true });
  if (!isNew) return;
  // Its own holds nothing but its setup.
  if (worktree && !isShared) await worktree.remove({ force: true });
  await runtime.deleteSession(session.id);
}

/** The lines that say where a session's work can be found again. */
export function whereToFind(context: Context, { session, worktree }: Taken, command: 'run' | 'chat'): string {
  const id = idWord(session.id);
  const lines = [`Continue with: ${suggest(context, `${command} --session ${id}`)}${command === 'run' ? ' "…"' : ''}`];
  if (worktree) lines.push(`See its changes: ${suggest(context, `worktree diff ${id}`)}`);
  return lines.join('\n');
}

/**
 * With an agent, a name that no session has starts one. So a name is then never taken for the start of a longer name,
 * and what looks like a generated id is never taken for a new name.
 */
async function findNamed(runtime: Runtime, given: string, agent?: string): Promise<SessionInfo | undefined> {
  const matches = await runtime.listSessions({ idPrefix: given });
  if (agent === undefined) return choose('session', given, matches);
  const meant = matches.filter(({ id }) => id === given || (isGenerated(id) && given.length >= MIN_ABBREVIATION));
  return meant.length > 0 || LOOKS_GENERATED.test(given) ? choose('session', given, meant) : undefined;
}

/** The latest session that works in a folder, or in a worktree of it. */
async function findLatest(runtime: Runtime, given: string, agent?: string): Promise<SessionInfo> {
  const folder = await realpath(given).catch(() => resolve(given));
  const [own] = await runtime.listSessions({ agent, cwd: folder, limit: 1 });
  const inside = await runtime.listSessions({ agent, within: [folder] });
  const latest = inside.find(({ cwd, sourceCwd }) => (sourceCwd ?? cwd) === folder) ?? own;
  if (latest) return latest;
  const which = `${agent === undefined ? '' : ` with "${agent}"`} in ${tildePath(folder)}`;
  throw new ReinsError('not_found', `There is no session${which} to continue. See \`reins sessions\`.`);
}

async function checkContinuable(stored: SessionInfo, agent: string | undefined, flags: SessionFlags): Promise<void> {
  const id = idWord(stored.id);
  if (agent !== undefined && agent !== stored.agent) {
    throw usageError(`Session ${id} is with "${stored.agent}", not "${agent}". Leave the agent out.`);
  }
  const cwd = flags.cwd && !flags.continue && (await realpath(flags.cwd).catch(() => flags.cwd));
  const folder = stored.sourceCwd ?? stored.cwd;
  const hasMoved = (await realpath(folder).catch(() => undefined)) !== folder;
  const changed = [
    cwd && cwd !== folder && !hasMoved && '--cwd',
    flags.worktree && !stored.sourceCwd && '--worktree',
    flags.sandbox && !stored.sandboxed && '--sandbox',
  ].find(Boolean);
  if (changed) throw keepsItsPlace(stored, changed);
  refuseQueued(stored);
}

/** A turn that waits in a closed session would run as soon as this command opened that. */
export function refuseQueued({ id, turnId, live }: SessionInfo): void {
  if (turnId === undefined || live) return;
  const word = idWord(id);
  throw new ReinsError('turn_in_progress', `Session ${word} has a queued turn. Drop it with \`reins cancel ${word}\`.`);
}

function keepsItsPlace({ id }: SessionInfo, flag: string): ReinsError {
  return usageError(
    `Session ${idWord(id)} keeps the place that it started in. Leave out ${flag}, or start a new session.`,
  );
}
