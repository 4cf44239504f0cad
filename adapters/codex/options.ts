import { z } from 'zod';
import type { AgentSettings } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';

/** The schema of a Codex turn's `providerOptions`. */
export const codexTurnOptions = z.strictObject({
  /** How much the model reasons. Not every model has every level. */
  effort: z.enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']).optional(),
});

/** The schema of a Codex session's `providerOptions`. */
export const codexOptions = codexTurnOptions.extend({
  /** When Codex asks. `untrusted` asks before every command, and `never` refuses what it would ask. */
  approvalPolicy: z.enum(['untrusted', 'on-request', 'never']).optional(),
  /** What commands and patches may do without asking. */
  sandbox: z.enum(['read-only', 'workspace-write', 'danger-full-access']).optional(),
});

/** Codex's native settings, as a caller writes them. */
export type CodexProviderOptions = z.input<typeof codexOptions>;

/** Codex's native settings, checked. */
export type CodexOptions = z.output<typeof codexOptions>;

/** The settings of a Codex session. */
export type CodexSettings = AgentSettings<CodexOptions>;

/** Refuses a sandbox that can write where the mode forbids it. No approval policy lets anything out of a sandbox. */
export function checkWidening({ permissions, providerOptions: { sandbox = 'read-only' } }: CodexSettings): void {
  if (permissions !== 'read-only' || sandbox === 'read-only') return;
  throw new ReinsError(
    'invalid_options',
    `providerOptions.sandbox "${sandbox}" lets Codex write unasked, which read-only forbids. Remove it or use a wider mode.`,
  );
}
