import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { PERMISSION_MODES, type PermissionMode, type WorktreeOptions } from '../index.js';
import { check } from './errors.js';
import { MachineWatch } from './machine-watch.js';
import { Roots } from './roots.js';
import { name } from './schemas.js';

/** Who a request is from. */
export interface Caller {
  /** All that it starts gets this `owner`, and all that has another looks absent. */
  owner: string;
  /** Default: the handler's `manageAgents`. */
  manageAgents?: boolean | undefined;
}

/**
 * What `authorize` gives.
 *
 * @inline
 */
type Verdict = Caller | false | null | undefined;

/**
 * Says whose a bearer token is, or refuses it by giving nothing. It must not read the body. A throw is a 500. It is
 * asked again about the request of a stream, while that lasts.
 */
export type Authorize = (token: string, request: Request) => Verdict | Promise<Verdict>;

/**
 * What clients may do with worktrees. `copy`, `setup`, `executor`, `env`, `inheritEnv` and `timeouts` are the options
 * of each worktree that a client makes, and a client can set none of them.
 */
export interface WorktreePolicy
  extends Pick<WorktreeOptions, 'copy' | 'setup' | 'executor' | 'env' | 'inheritEnv' | 'timeouts'> {
  /** The commands that clients may run in a worktree, letter for letter. Default: none. */
  commands?: readonly string[] | undefined;
  /** Prefixes, such as `bot/`. A client may name a branch, new or not, only if it begins with one. Default: none. */
  branches?: readonly string[] | undefined;
}

/** The options of `createHandler`. */
export interface HandlerOptions {
  /**
   * The bearer token that clients must send, of 16 characters or more.
   * Default: `REINS_TOKEN`, or else a random one. With `authorize` there is none by default.
   */
  token?: string | undefined;
  /**
   * Says whose a token is, so that each caller sees only its own sessions. It gives nothing to refuse the token.
   * Default: none.
   */
  authorize?: Authorize | undefined;
  /** The folders under which sessions may work. Default: the current folder. */
  roots?: readonly string[] | undefined;
  /** The widest permission mode that a session may have. Default: `allow-edits`. */
  maxPermissions?: PermissionMode | undefined;
  /**
   * The kinds and declared agents on offer. Set it if a bare kind would bypass your agents' sandbox. Stored agents are
   * always on offer, but a client can add one only of a kind that is. A name that a declared agent has means that
   * agent, not the kind. Default: all.
   */
  agents?: readonly string[] | undefined;
  /** Whether clients may add, change and remove stored agents. Default: false. */
  manageAgents?: boolean | undefined;
  /** Lets clients make, share, check, commit and remove worktrees. Default: they cannot. */
  worktrees?: WorktreePolicy | undefined;
  /** The names by which the server may be reached, beside those of loopback. Default: none. */
  hosts?: readonly string[] | undefined;
  /** The origins of other sites whose pages may call it. They get CORS headers. Default: none. */
  origins?: readonly string[] | undefined;
  /** The largest body of a request, in bytes. Default: 8 MiB. */
  maxBodyBytes?: number | undefined;
  /** What every path begins with. Default: `/api`. */
  basePath?: string | undefined;
  /**
   * The result of {@link watchMachines}, which lets clients see a session's machines. Give its `inspect` to the runtime
   * too. Default: none.
   */
  machines?: MachineWatch | undefined;
}

const token = z.string().regex(/^[!-~]{16,}$/, 'expected 16 or more ASCII characters, with no space');

const host = z
  .string()
  .regex(/^([\w.-]+|\[[\da-f:.]+\])$/i, 'expected a host name, with no scheme or port')
  .toLowerCase();

const origin = z
  .url({ protocol: /^https?$/, error: 'expected an origin such as https://example.com' })
  .transform((url) => new URL(url).origin);

const texts = z.array(z.string());

/** The runtime checks what it is passed. */
const worktreePolicy = z.strictObject({
  commands: texts.default([]),
  branches: texts.default([]),
  copy: texts.optional(),
  setup: texts.optional(),
  executor: z.custom<WorktreePolicy['executor']>().optional(),
  env: z.custom<WorktreePolicy['env']>().optional(),
  inheritEnv: z.boolean().optional(),
  timeouts: z.custom<WorktreePolicy['timeouts']>().optional(),
});

const handlerOptions = z.strictObject({
  token: token.optional(),
  authorize: z.custom<Authorize>((value) => typeof value === 'function', 'expected a function').optional(),
  roots: z.array(z.string().min(1)).min(1).default(['.']),
  maxPermissions: z.enum(PERMISSION_MODES).default('allow-edits'),
  agents: z.array(name).optional(),
  manageAgents: z.boolean().default(false),
  worktrees: worktreePolicy.optional(),
  hosts: z.array(host).default([]),
  origins: z.array(origin).default([]),
  maxBodyBytes: z
    .int()
    .min(1)
    .default(8 << 20),
  basePath: z
    .string()
    .regex(/^(\/[\w.~-]+)*\/?$/, 'expected a path such as /api')
    .transform((path) => path.replace(/\/$/, ''))
    .default('/api'),
  machines: z.instanceof(MachineWatch, { error: 'expected what watchMachines() gives' }).optional(),
});

/** `HandlerOptions`, checked and with every default. */
export type Settings = Omit<z.output<typeof handlerOptions>, 'roots'> & { roots: Roots };

/** Checks the operator's options. */
export function settingsOf(options: HandlerOptions): Settings {
  const given = check(handlerOptions, options, 'HTTP options');
  return { ...given, roots: new Roots(given.roots), token: given.token ?? (given.authorize ? undefined : ownToken()) };
}

function ownToken(): string {
  const { REINS_TOKEN } = process.env;
  return REINS_TOKEN ? check(token, REINS_TOKEN.trim(), 'REINS_TOKEN') : randomBytes(32).toString('base64url');
}
