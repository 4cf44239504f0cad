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

type Verdict = Caller | false | null | undefined;

/**
 * Says whose a bearer token is, or refuses it by giving nothing. It must not read the body. A throw is a 500. It is
 * asked again about the request of a stream, while that lasts.
 */
export type Authorize = (token: string, request: Request) => Verdict | Promise<Verdict>;

/** What clients may do with worktrees. Each that they make gets these options. */
export interface WorktreePolicy
  extends Pick<WorktreeOptions, 'copy' | 'setup' | 'executor' | 'env' | 'inheritEnv' | 'timeouts'> {
  /** The commands that they may run in one, letter for letter. Default: none. */
  commands?: readonly string[] | undefined;
  /** What a branch that they name must begin with. Default: they name none. */
  branches?: readonly string[] | undefined;
}

/** The options of `createHandler`. */
export interface HandlerOptions {
  /** The bearer token. Default: `REINS_TOKEN`, else a random one. With `authorize` there is none by default. */
  token?: string | undefined;
  authorize?: Authorize | undefined;
  /** The folders under which sessions may work. Default: the host's working directory. */
  roots?: readonly string[] | undefined;
  /** The widest mode that a session may have. Default: `allow-edits`. */
  maxPermissions?: PermissionMode | undefined;
  /** The kinds and declared agents on offer, beside the stored agents. Default: all. */
  agents?: readonly string[] | undefined;
  /** Whether clients may add, change and remove stored agents. Default: false. */
  manageAgents?: boolean | undefined;
  /** Lets clients make, share, check, commit and remove worktrees. Default: they cannot. */
  worktrees?: WorktreePolicy | undefined;
  /** The names by which the server may be reached, beside those of loopback. */
  hosts?: readonly string[] | undefined;
  /** The origins of other sites whose pages may call it. */
  origins?: readonly string[] | undefined;
  /** Default: 8 MiB. */
  maxBodyBytes?: number | undefined;
  /** What every path begins with. Default: `/api`. */
  basePath?: string | undefined;
  /** What `watchMachines()` gave, whose `inspect` the runtime has. */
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
