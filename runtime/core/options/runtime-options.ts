import { z } from 'zod';
import type { Adapter, Clock } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import type { Price } from '../budgets/prices.js';
import { type Limits, limits } from '../capacity/capacity.js';
import { type Inspector, inspectorShape } from '../inspection/filter-inspector.js';
import { type Retention, retention } from '../session/retention.js';
import { Agent } from '../stored-agents/declared-agent.js';
import { type Tool, toolName, toolShape } from '../tools/tool.js';
import { prices } from './budget-options.js';
import { callback, identifier, systemText } from './parse.js';

/** The options of {@link createRuntime}. */
export interface RuntimeOptions {
  /**
   * Where sessions are kept: the path of a SQLite file, `false` for no store, or the result of {@link openStore}, which
   * stays yours to close. Default: `':memory:'`.
   */
  store?: string | false | Store | undefined;
  /**
   * Agents by name, each made with a function such as {@link claude} or with {@link agent}. The name of a kind, such as
   * `claude`, always works too. Default: none.
   */
  agents?: Record<string, Agent> | undefined;
  /**
   * Functions of yours that agents can call, by name, each made with {@link tool}. A session gets only those that its
   * own `tools` option lists. Default: none.
   */
  tools?: Record<string, Tool> | undefined;
  /** More kinds of agent, beside the built-in ones. Default: none. */
  adapters?: readonly Adapter[] | undefined;
  /** How many processes, turns and sessions there may be at once. Default: no limits. */
  limits?: Limits | undefined;
  /**
   * What models cost, in dollars a million tokens, by model. These take the place of the built-in prices.
   * Default: the built-in prices alone.
   */
  prices?: Record<string, Price> | undefined;
  /**
   * Which old sessions to delete from the store, at the start and as sessions close.
   * Default: nothing is deleted from a store on disk.
   */
  retention?: Retention | undefined;
  /** The source of time for every deadline and timestamp. Default: real time. */
  clock?: Clock | undefined;
  /** An XState inspector. It sees every session and workflow, but no prompt, output or secret. Default: none. */
  inspect?: Inspector | undefined;
  /**
   * Whether to report spans and metrics to the registered OpenTelemetry SDK. They hold no prompt, output or secret.
   * Default: `false`.
   */
  telemetry?: boolean | undefined;
  /**
   * The key that encrypts secrets in the store.
   * Default: `REINS_SEAL_KEY`, or else a key file in the user's config folder.
   */
  sealKey?: string | undefined;
  /**
   * The folder for the worktrees and home folders that Reins makes.
   * Default: `reins` in the user's state folder, usually `~/.local/state/reins`.
   */
  stateDir?: string | undefined;
}

const support = z.enum(['native', 'emulated', 'unsupported']);

const adapter = z.looseObject({
  kind: identifier,
  open: callback(),
  capabilities: z.record(z.string(), support),
});

/** Checks a shape and keeps the object itself, whose methods may depend on `this`. */
function shaped<T>(shape: z.ZodType): z.ZodType<T, T> {
  return z.custom<T>().superRefine((value, context) => {
    for (const { message, path } of shape.safeParse(value).error?.issues ?? []) {
      context.addIssue({ code: 'custom', message, path });
    }
  });
}

/** Checks `RuntimeOptions`. */
export const runtimeOptions = z
  .strictObject({
    store: z.union([systemText.min(1), z.literal(false), shaped<Store>(z.looseObject({ append: callback() }))], {
      error: "expected a path, ':memory:', false or a Store",
    }),
    agents: z.record(identifier, z.instanceof(Agent, { error: 'expected an agent, such as claude() or agent(kind)' })),
    tools: z.record(toolName, toolShape, {
      error: ({ code }) =>
        code === 'invalid_key' ? 'expected a name of a letter, then up to 47 letters, digits, _ or -' : undefined,
    }),
    adapters: z.array(shaped<Adapter>(adapter)),
    clock: shaped<Clock>(
      z.looseObject({
        now: callback(),
        monotonic: callback().optional(),
        setTimeout: callback(),
        clearTimeout: callback(),
      }),
    ),
    inspect: inspectorShape,
    telemetry: z.boolean(),
    limits,
    prices,
    stateDir: systemText.min(1),
    retention,
    sealKey: z.string().regex(/\S/, 'expected some text'),
  })
  .partial();
