import { z } from 'zod';
import type { Adapter, Budget, PermissionMode, TurnInput } from '../../../machines/contract/index.js';
import { capabilitiesOf, PERMISSION_MODES, ReinsError } from '../../../machines/contract/index.js';
import { compileSchema, type Schema, type SchemaSource, schemaSource } from '../schema/compile-schema.js';
import { narrower } from '../session/permissions.js';
import { budget, checkBudget } from './budget-options.js';
import { parseProviderOptions } from './native-options.js';
import { defined, identifier, metadata, parse } from './parse.js';
import { loadPrompt, type Prompt } from './prompt.js';
import type { SessionConfig } from './session-config.js';
import { signal, timeout } from './session-options.js';

/** The options of {@link Session.send}. They apply to that one turn. */
export interface TurnOptions<Output = unknown> {
  /**
   * Makes the call safe to repeat. The same id with the same input gives the same turn, also after a restart. With
   * other input it fails with `conflict`. Default: a new id.
   */
  id?: string | undefined;
  /** JSON of yours, which the `turn.queued` event carries. Default: none. */
  metadata?: Record<string, unknown> | undefined;
  /** The model for this turn alone. Default: the session's. */
  model?: string | undefined;
  /** The permission mode for this turn alone. It may be no wider than the session's. Default: the session's. */
  permissions?: PermissionMode | undefined;
  /**
   * The most that this turn may spend, with its sub-agents, its repairs and the turns that continue it. The budgets of
   * its session and its agent apply too. Default: no limit of its own.
   */
  budget?: Budget | undefined;
  /**
   * A schema that the answer must fit. The outcome's `output` is then the parsed value.
   * Default: the answer is plain text.
   */
  output?: SchemaSource<Output> | undefined;
  /** How many times to ask again for an answer that does not fit `output`. Default: 2. */
  repairs?: number | undefined;
  /**
   * Those of the agent's own settings that can change for one turn. {@link CodexProviderOptions} names Codex's.
   * Default: none.
   */
  providerOptions?: Record<string, unknown> | undefined;
  /** How long the turn may take, in milliseconds. Default: the session's {@link Timeouts.turn}. */
  timeoutMs?: number | undefined;
  /** Whether this turn fails or waits when it reaches a plan's usage limit. Default: as the session says. */
  onUsageLimit?: 'fail' | 'wait' | undefined;
  /**
   * Says that no program will come back for this turn. If it is left waiting for a usage limit, any HTTP server on the
   * store then takes it up. Default: unset.
   */
  detached?: true | undefined;
  /** Cancels the turn when it aborts. */
  signal?: AbortSignal | undefined;
  /**
   * What happens while another turn runs. `reject` fails with `turn_in_progress`, and `queue` runs this turn
   * afterwards. Default: `reject`.
   */
  whenBusy?: 'reject' | 'queue' | undefined;
}

/** A prompt and its options, checked and read. */
export interface PreparedTurn extends Pick<TurnOptions, 'id' | 'signal' | 'whenBusy'> {
  input: TurnInput;
  schema?: Schema;
}

/** Checks `TurnOptions`. */
export const turnOptions = z
  .strictObject({
    id: identifier,
    metadata,
    model: identifier,
    permissions: z.enum(PERMISSION_MODES),
    budget,
    output: schemaSource,
    repairs: z.int().min(0).max(10),
    providerOptions: z.record(z.string(), z.unknown()),
    timeoutMs: timeout,
    onUsageLimit: z.enum(['fail', 'wait']),
    detached: z.literal(true),
    signal,
    whenBusy: z.enum(['reject', 'queue']),
  })
  .partial();

/** Checks all of a turn that does not depend on its session, and refuses what its kind of agent cannot do. */
export async function prepareTurn(adapter: Adapter, prompt: Prompt, options: TurnOptions): Promise<PreparedTurn> {
  const { id, signal, whenBusy, output, providerOptions, ...plain } = parse(turnOptions, options, 'turn options');
  const loaded = await loadPrompt(prompt);
  const { images, turnModel } = capabilitiesOf(adapter);
  if (loaded.parts && images === 'unsupported')
    throw new ReinsError('unsupported', `"${adapter.kind}" takes no images.`);
  if (plain.model !== undefined && turnModel === 'unsupported') {
    throw new ReinsError('unsupported', `"${adapter.kind}" cannot change "model" for one turn. Set it on the session.`);
  }
  checkBudget(adapter, plain.budget);
  if (plain.repairs !== undefined && !output) {
    throw new ReinsError('invalid_options', 'Invalid turn options: "repairs" needs "output".');
  }
  const schema = output && (await compileSchema(output, '"output"'));
  const native = parseNative(adapter, providerOptions);
  const input = defined({ ...loaded, ...plain, providerOptions: native, outputSchema: schema?.stored });
  return { id, signal, whenBusy, input, schema };
}

/** Giving none and giving `{}` are the same input. */
function parseNative(adapter: Adapter, given: Record<string, unknown> = {}): Record<string, unknown> | undefined {
  const providerOptions = defined(given);
  if (Object.keys(providerOptions).length === 0) return undefined;
  return parseProviderOptions(adapter.turnOptions, providerOptions, `turn options for "${adapter.kind}"`);
}

/** Refuses a turn's own mode where its session cannot honour it. */
export function checkTurnMode({ adapter, settings, capabilities }: SessionConfig, { permissions }: TurnInput): void {
  if (permissions === undefined || permissions === settings.permissions) return;
  if (narrower(permissions, settings.permissions) !== permissions) {
    throw new ReinsError(
      'invalid_options',
      `A turn's "permissions" (${permissions}) cannot be wider than its session's (${settings.permissions}).`,
    );
  }
  if (capabilities.permissions === 'unsupported') {
    throw new ReinsError(
      'unsupported',
      `"${adapter.kind}" cannot be made to ask, so "permissions" cannot be narrowed.`,
    );
  }
  adapter.check?.({ ...settings, permissions });
}
