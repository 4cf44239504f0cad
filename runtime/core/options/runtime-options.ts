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

/** The options of `createRuntime`. */
export interface RuntimeOptions {
  /** A SQLite file, `':memory:'` (default), `false` for none, or an open store, which stays yours to close. */
  store?: string | false | Store | undefined;
  /** Agents by name, made with `claude()` or `agent()`. */
  agents?: Record<string, Agent> | undefined;
  /** Host tools by name. A session gets only those that it lists. */
  tools?: Record<string, Tool> | undefined;
  /** More kinds of agent, beside the built-in ones. */
  adapters?: readonly Adapter[] | undefined;
  limits?: Limits | undefined;
  /** Dollars a million tokens, by model, over the built-in prices. */
  prices?: Record<string, Price> | undefined;
  /** What to delete from the store, at the start and as sessions close. Default: nothing on disk. */
  retention?: Retention | undefined;
  /** The source of time for every deadline and timestamp. */
  clock?: Clock | undefined;
  /** Any XState inspector. It sees every session and workflow, and no prompt, output or secret. */
  inspect?: Inspector | undefined;
  /** Reports spans and metrics to the registered OpenTelemetry SDK, with no prompt, output or secret. Default: false. */
  telemetry?: boolean | undefined;
  /** Seals stored secrets. Default: `REINS_SEAL_KEY`, else a key file in the user's config folder. */
  sealKey?: string | undefined;
  /** Holds the worktrees and home folders that Reins makes. Default: `reins` in the user's state folder. */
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
