import { z } from 'zod';
import { type AgentSettings, ReinsError } from '../../machines/contract/index.js';

/** The models that the tested release lists. */
export type CodexModel =
  | 'gpt-6.3-astra'
  | `gpt-6.2-${'astra' | 'sol'}`
  | `gpt-6.1-${'sol' | 'terra'}`
  | `gpt-6-${'astra' | 'luna' | 'sol'}`
  | `gpt-5.6-${'luna' | 'sol' | 'terra'}`
  | 'gpt-5.5';

const forBoth = z.strictObject({
  /**
   * How much the model reasons. Not every model has every level. It can also be set for one turn.
   * Default: your setting, or the model's.
   */
  effort: z.enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max', 'ultra']).optional(),
});

const context = z.strictObject({ value: z.string(), kind: z.enum(['untrusted', 'application']).default('untrusted') });

/** The schema of a Codex turn's `providerOptions`. */
export const codexTurnOptions = forBoth.extend({
  /** Text beside the prompt, by the name of its source. Codex makes a tag or a tool's name of that. */
  additionalContext: z.record(z.string().regex(/^[\w-]{1,64}$/), context).optional(),
});

/** The schema of a Codex session's `providerOptions`. */
export const codexOptions = forBoth.extend({
  /** How much of the model's reasoning arrives as `thinking.delta` events. Default: your setting, or the model's. */
  reasoningSummary: z.enum(['auto', 'concise', 'detailed', 'none']).optional(),
  /**
   * Where the model may search. Codex cannot ask before a search, so any value but `disabled` fails with
   * `invalid_options` below `allow-all`, also for one turn. Default: `disabled`.
   */
  webSearch: z.enum(['disabled', 'cached', 'indexed', 'live']).optional(),
  /**
   * Settings as in `config.toml`, nested or dotted, for this session alone. It needs `auth: 'inherit'`, and `read-only`
   * takes only names that begin with `model_`. What Reins sets itself, such as approvals, sandboxes, hooks and servers,
   * fails with `invalid_options`. Default: none.
   */
  config: z.record(z.string(), z.json()).optional(),
  /**
   * When Codex asks. `on-request` asks to leave the sandbox, `untrusted` asks before every command, and `never` refuses
   * instead of asking. It has no effect under `allow-all` without `sandbox`. Default: by the permission mode.
   */
  approvalPolicy: z.enum(['untrusted', 'on-request', 'never']).optional(),
  /**
   * What commands and patches may do without asking. `workspace-write` has a private `TMPDIR`, and no `/tmp`. It and
   * `danger-full-access` fail with `invalid_options` under the mode `read-only`, also for one turn.
   * Default: by the permission mode.
   */
  sandbox: z.enum(['read-only', 'workspace-write', 'danger-full-access']).optional(),
});

/**
 * The `providerOptions` of a Codex session.
 *
 * Those of a turn are `effort` and `additionalContext`, which is text beside the prompt in the form
 * `{ name: { value, kind } }`. The kind `untrusted`, which is the default, reaches the model as a tool's output, and
 * `application` as a developer message. The text stays in the history. Codex cuts a value to about 40 kB.
 */
export type CodexProviderOptions = z.input<typeof codexOptions>;

/** Those that one turn can have. */
export type CodexTurnOptions = z.input<typeof codexTurnOptions>;

/** Codex's native settings, checked. */
export type CodexOptions = z.output<typeof codexOptions>;

/** The settings of a Codex session. */
export type CodexSettings = AgentSettings<CodexOptions>;

/** Refuses what Codex would do unasked against the mode. No approval policy lets anything out of a sandbox. */
export function checkWidening({ permissions, providerOptions }: CodexSettings): void {
  const { sandbox = 'read-only', webSearch = 'disabled' } = providerOptions;
  if (webSearch !== 'disabled' && permissions !== 'allow-all') {
    throw new ReinsError(
      'invalid_options',
      `providerOptions.webSearch lets Codex use the network unasked, which ${permissions} forbids. Remove it or use allow-all.`,
    );
  }
  if (permissions !== 'read-only' || sandbox === 'read-only') return;
  throw new ReinsError(
    'invalid_options',
    `providerOptions.sandbox "${sandbox}" lets Codex write unasked, which read-only forbids. Remove it or use a wider mode.`,
  );
}
