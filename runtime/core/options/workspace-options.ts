import { homedir } from 'node:os';
import { isAbsolute, normalize, resolve, sep } from 'node:path';
import { z } from 'zod';
import type { SshTarget } from '../../../adapters/executors/ssh.js';
import { parseJsonObject } from '../../../adapters/shared/json-lines.js';
import { type Adapter, MAX_TIMEOUT, type PortAccess, ReinsError } from '../../../machines/contract/index.js';
import { defined, identifier, systemText } from './parse.js';

/** How a worktree is made. */
export interface NewWorktree {
  /** A new branch, or one that exists and is checked out nowhere else. Default: `reins/` and a random name. */
  branch?: string | undefined;
  /**
   * Where a new branch starts. It is refused with a branch that exists. For a branch that only a remote has, pass
   * `origin/NAME`. Default: `HEAD`.
   */
  base?: string | undefined;
  /**
   * Ignored files to copy from your checkout, written as lines of a `.gitignore` at the top of the repository. Those
   * that the repository's `.worktreeinclude` names are copied too. Default: none.
   */
  copy?: readonly string[] | undefined;
  /** Shell commands that run in the new worktree, in order, before any agent does. Default: none. */
  setup?: readonly string[] | undefined;
}

/**
 * Which files an agent works on. `folder` is `cwd` as it is. `worktree` makes a git worktree for the session and its
 * forks, which has the session's id, and takes `branch`, `base`, `copy` and `setup` as {@link WorktreeOptions} does.
 * With an `id`, the session works in a worktree that was made before.
 */
export type WorkspaceOptions = { type: 'folder' } | ({ type: 'worktree'; id?: string | undefined } & NewWorktree);

/**
 * An executor on another machine. Either end gives up after `timeoutMs` (default: 30 000) without a sign of the other.
 *
 * @inline
 */
export type RemoteOptions = { timeoutMs?: number | undefined } & (
  | ({ type: 'ssh' } & SshTarget)
  | { type: 'command'; prefix: readonly string[] }
);

/**
 * Where an agent runs.
 *
 * - `local` runs it as a child of your program.
 * - `sandbox` lets it write only to its workspace and its own home, and hides your home. `readable`, `writable` and
 *   `hidden` list further paths.
 * - `ssh` runs it on another machine. `host`, `user`, `port`, `identityFile` and `configFile` are as for `ssh`, and
 *   `options` holds more `ssh_config` settings by name.
 * - `command` runs it behind the command in `prefix`, such as one that enters a container.
 *
 * With the last two, either end gives up after `timeoutMs` without a sign of the other. Default: 30 000.
 */
export type ExecutorOptions =
  | { type: 'local' }
  | {
      type: 'sandbox';
      readable?: readonly string[] | undefined;
      writable?: readonly string[] | undefined;
      hidden?: readonly string[] | undefined;
    }
  | RemoteOptions;

/**
 * Which login `copyLogin` copies.
 *
 * - `true` copies your own, such as `auth.json` in `$CODEX_HOME` or `~/.codex`. On a stored agent, it copies the login
 *   in that agent's home.
 * - `{ home }` copies the login in a folder such as `~/.codex`.
 * - `{ file }` copies that file.
 */
export type LoginSource = boolean | { home: string } | { file: string };

/** The options that decide a session's place. */
interface PlaceOptions {
  cwd?: string;
  executable?: string;
  executor?: ExecutorOptions;
  seed?: Record<string, string>;
  copyLogin?: LoginSource;
}

const path = systemText.min(1);
const word = z.string().regex(/^[^-\s\p{Cc}][^\s\p{Cc}]*$/u, 'expected a name without spaces or a leading dash');
const timeoutMs = z.int().min(2_000).max(MAX_TIMEOUT).optional();
const paths = z.array(path).optional();

const glob = path.regex(/^(?!~\/|(.*\/)?\.\.(\/|$))[^\n]*$/, 'expected a glob inside the repository, such as .env*');

/** Checks `NewWorktree`. */
export const newWorktree = z
  .strictObject({
    branch: word,
    base: word,
    copy: z.array(glob),
    setup: z.array(systemText.regex(/\S/, 'expected a command')),
  })
  .partial();

/** Checks `WorkspaceOptions`. */
export const workspaceOptions = z.discriminatedUnion(
  'type',
  [
    z.strictObject({ type: z.literal('folder') }),
    newWorktree
      .extend({ type: z.literal('worktree'), id: identifier.optional() })
      .refine(({ type: _, id, ...rest }) => id === undefined || Object.keys(defined(rest)).length === 0, {
        error: '"id" names a worktree that is made already, so it takes no "branch", "base", "copy" or "setup"',
      }),
  ],
  { error: "expected an object whose type is 'folder' or 'worktree'" },
);

/** Checks `ExecutorOptions`. */
export const executorOptions = z.discriminatedUnion(
  'type',
  [
    z.strictObject({ type: z.literal('local') }),
    z.strictObject({ type: z.literal('sandbox'), readable: paths, writable: paths, hidden: paths }),
    z.strictObject({
      type: z.literal('ssh'),
      host: word,
      user: word.optional(),
      port: z.int().min(1).max(65_535).optional(),
      identityFile: path.optional(),
      configFile: path.optional(),
      options: z.record(z.string().regex(/^[A-Za-z0-9]+$/), z.string().regex(/^\P{Cc}+$/u)).optional(),
      timeoutMs,
    }),
    z.strictObject({ type: z.literal('command'), prefix: z.array(systemText).min(1), timeoutMs }),
  ],
  { error: "expected an object whose type is 'local', 'sandbox', 'ssh' or 'command'" },
);

/** Checks `LoginSource`. */
export const loginSource = z.union([z.boolean(), z.strictObject({ home: path }), z.strictObject({ file: path })], {
  error: 'expected true, { home } or { file }',
});

/** Checks the `seed` option, and gives each path in one form. */
export const seedFiles = z.record(z.string(), z.string()).transform((files, context) => {
  const entries = Object.entries(files).map(([given, text]) => {
    const name = normalize(given.replace(/^~\//, ''));
    if (/^(\/|\.\.?(\/|$))|\/$|\0/.test(name))
      context.addIssue({ code: 'custom', path: [given], message: 'expected the path of a file inside the home' });
    return [name, text] as const;
  });
  return Object.fromEntries(entries);
});

/** Whether an executor is on another machine. */
export function isRemote(executor: ExecutorOptions | undefined): executor is RemoteOptions {
  return executor?.type === 'ssh' || executor?.type === 'command';
}

/** What an executor can do with ports. */
export function portAccessOf(executor: ExecutorOptions | undefined): PortAccess {
  return executor?.type === 'command' ? 'none' : executor?.type === 'ssh' ? 'forwarded' : 'shared';
}

/** Refuses options that contradict each other or the kind. */
export function checkWorkspaceOptions({ kind, home = {} }: Adapter, options: PlaceOptions): void {
  const { seed = {}, copyLogin } = options;
  checkRemotePaths(options);
  if (copyLogin && !home.login) throw new ReinsError('unsupported', `"${kind}" has no login file for "copyLogin".`);
  const unmergeable = home.merges?.find(
    (name) => Object.hasOwn(seed, name) && !parseJsonObject(seed[name]?.trim() ?? ''),
  );
  if (unmergeable) refuse(`"seed.${unmergeable}" is merged into the agent's own file, so it must be a JSON object`);
}

/** Refuses a path that would mean nothing on another machine. */
export function checkRemotePaths({ cwd, executable, executor }: PlaceOptions): void {
  if (!isRemote(executor)) return;
  if (!isAbsolute(cwd ?? '')) refuse('on another machine, "cwd" is needed, as an absolute path');
  if (executable?.includes(sep) && !isAbsolute(executable))
    refuse('on another machine, "executable" is a name or an absolute path');
}

function refuse(reason: string): never {
  throw new ReinsError('invalid_options', `Invalid session options: ${reason}.`);
}

/** `executor` and `copyLogin` with the host's paths made absolute. */
export function resolvePaths({ executor, copyLogin }: PlaceOptions): Pick<PlaceOptions, 'executor' | 'copyLogin'> {
  const absolute = (given: string): string => resolve(given.replace(/^~(?=\/|$)/, homedir));
  const within = <T extends object>(value: T, names: string[]): T => {
    const entries = Object.entries(defined(value)).map(([name, item]) => [
      name,
      !names.includes(name) ? item : Array.isArray(item) ? item.map(absolute) : absolute(item),
    ]);
    return Object.fromEntries(entries);
  };
  return defined({
    executor: executor && within(executor, ['readable', 'writable', 'hidden', 'identityFile', 'configFile']),
    copyLogin: typeof copyLogin === 'object' ? within(copyLogin, ['home', 'file']) : copyLogin,
  });
}
