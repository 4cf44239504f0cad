import { mapValues } from '../../../adapters/shared/map-values.js';
import type { Budget } from '../../../machines/contract/index.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { StoredOptions } from '../../../store/store.js';
import { literalServers } from './mcp-servers.js';
import { defined } from './parse.js';
import type { SessionOptions } from './session-options.js';
import { isRemote } from './workspace-options.js';

/** Where a session's first launch has put it. Its later launches and its forks go to the same place. */
export interface Placement {
  /** A real path. */
  cwd: string;
  /** The home that Reins made for it, or for its stored agent. */
  home?: string;
  /** An `env.HOME` that was found to be a user's own, which another host could not tell. */
  usersHome?: string;
  worktree?: WorktreeInfo;
  /** The start that made it on this machine. See `markOfStart`. */
  madeBy?: string;
}

/** A git worktree that Reins made. */
export interface WorktreeInfo {
  path: string;
  branch: string;
  /** The commit that it started from. */
  base: string;
  /** The repository's own git folder. */
  gitDir: string;
  /** The entry in its branch's reflog, if Reins made that branch. Format 1 has none, and made every branch. */
  mark?: string;
  /** Set if its branch existed before. */
  isTaken?: true;
  /** Set if it gets more than a checkout, so that a change before its first use need not be anyone's work. */
  isFurnished?: true;
}

/** A session's options, with what the runtime records beside them. */
export interface KeptOptions extends SessionOptions {
  place?: Placement;
  /** Where it is to work, if that is a worktree which was made before. */
  joins?: Pick<Placement, 'cwd' | 'worktree'>;
  /** The budget and the owner that its agent had at its start. No option of the session's own replaces them. */
  agentBudget?: { budget: Budget; owner?: string };
  /** The fleet whose worker last opened it. */
  fleet?: string;
  /** The stored agent that it started on, and whether the credential is that agent's. */
  storedAgent?: {
    id: string;
    home: string;
    lendsAuth: boolean;
    /** What the session has set itself, such as `seed` or `env.NAME`. */
    own?: string[];
  };
}

/** Format 1 sealed `mcpServers`, whose text is literal. A migration has no key, so they are converted as they are read. */
type Sealed = Partial<KeptOptions> & { mcpTemplates?: KeptOptions['mcpServers'] };

/** Splits options for the store. Whatever may hold a secret is sealed, and functions are left out. */
export async function packOptions(
  subject: string,
  options: Partial<KeptOptions>,
  sealer: Sealer,
): Promise<StoredOptions> {
  const { id: _id, signal: _signal, onRequest: _onRequest, ...data } = options;
  const { auth, env, mcpServers, providerOptions, seed, executor, ...plain } = data;
  const orAbsent = (value: object = {}): object | undefined => (Object.keys(value).length > 0 ? value : undefined);
  const secret = defined({
    auth: typeof auth === 'object' ? auth : undefined,
    // JSON has no `undefined`, which unsets a variable.
    env: orAbsent(mapValues(env ?? {}, (value) => value ?? null)),
    mcpTemplates: orAbsent(mcpServers),
    providerOptions: orAbsent(providerOptions),
    seed,
    executor: executor && isRemote(executor) ? executor : undefined,
  });
  return {
    plain: { ...plain, ...(typeof auth === 'string' && { auth }), ...(executor && !secret.executor && { executor }) },
    sealed: orAbsent(secret) ? await sealer.seal(subject, secret) : null,
  };
}

/** Joins what `packOptions` split. `name` stands for the subject in an error. */
export async function unpackOptions(
  subject: string,
  { plain, sealed }: StoredOptions,
  sealer: Sealer,
  name?: string,
): Promise<Partial<KeptOptions>> {
  const { mcpTemplates, ...secret } = (sealed === null ? {} : await sealer.unseal(subject, sealed, name)) as Sealed;
  const mcpServers = mcpTemplates ?? (secret.mcpServers && literalServers(secret.mcpServers));
  return {
    ...plain,
    ...secret,
    ...(mcpServers && { mcpServers }),
    env: mapValues(secret.env ?? {}, (value) => value ?? undefined),
  };
}
