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
  /** How much the model reasons. Not every model has every level. */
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
  /** How much of its reasoning the model tells, as `thinking.delta`. */
  reasoningSummary: z.enum(['auto', 'concise', 'detailed', 'none']).optional(),
  /** Where the model may search. Codex never asks first, so this needs `allow-all`. */
  webSearch: z.enum(['disabled', 'cached', 'indexed', 'live']).optional(),
  /** Settings as in `config.toml`, for this session alone. It needs `auth: 'inherit'`. */
  config: z.record(z.string(), z.json()).optional(),
  /** When Codex asks. `untrusted` asks before every command, and `never` refuses what it would ask. */
  approvalPolicy: z.enum(['untrusted', 'on-request', 'never']).optional(),
  /** What commands and patches may do without asking. */
  sandbox: z.enum(['read-only', 'workspace-write', 'danger-full-access']).optional(),
});

/** Codex's native settings, as a caller writes them. */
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
