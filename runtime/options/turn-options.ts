import { z } from 'zod';
import type { Adapter } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { PERMISSION_MODES, type PermissionMode } from '../../machines/requests.js';
import { defined, identifier, metadata, parse } from './parse.js';
import { type SessionConfig, supports } from './session-config.js';
import { signal, timeout } from './session-options.js';

/** The options of `send`. They last one turn. */
export interface TurnOptions {
  /** Makes the call safe to repeat: the same id with the same input gives the same turn. */
  id?: string;
  metadata?: Record<string, unknown>;
  model?: string;
  /** No wider than the session's mode. */
  permissions?: PermissionMode;
  /** Those of the agent's native settings that can change for one turn. */
  providerOptions?: Record<string, unknown>;
  /** Replaces `timeouts.turn`. */
  timeoutMs?: number;
  /** Cancels the turn. */
  signal?: AbortSignal;
}

/** Checks a prompt. */
export const prompt = z.string().regex(/\S/, 'expected some text');

/** Checks `TurnOptions`. */
export const turnOptions = z
  .strictObject({
    id: identifier,
    metadata,
    model: identifier,
    permissions: z.enum(PERMISSION_MODES),
    providerOptions: z.record(z.string(), z.unknown()),
    timeoutMs: timeout,
    signal,
  })
  .partial();

/** Checks a turn's `providerOptions`. Giving none and giving `{}` are the same input. */
export function parseTurnProviderOptions(
  adapter: Adapter,
  given: Record<string, unknown> = {},
): Record<string, unknown> | undefined {
  const providerOptions = defined(given);
  if (Object.keys(providerOptions).length === 0) return undefined;
  const native = z.object({ providerOptions: adapter.turnOptions ?? z.strictObject({}) });
  return parse(native, { providerOptions }, `turn options for "${adapter.kind}"`).providerOptions;
}

/** Refuses turn options that this session cannot honour. */
export function checkTurnOptions({ adapter, settings }: SessionConfig, { model, permissions }: TurnOptions): void {
  if (model !== undefined && !supports(adapter, 'turnModel')) {
    throw new ReinsError('unsupported', `"${adapter.kind}" cannot change "model" for one turn. Set it on the session.`);
  }
  if (permissions === undefined || permissions === settings.permissions) return;
  if (PERMISSION_MODES.indexOf(permissions) > PERMISSION_MODES.indexOf(settings.permissions)) {
    throw new ReinsError(
      'invalid_options',
      `A turn's "permissions" (${permissions}) cannot be wider than its session's (${settings.permissions}).`,
    );
  }
  if (!supports(adapter, 'permissions')) {
    throw new ReinsError(
      'unsupported',
      `"${adapter.kind}" cannot be made to ask, so "permissions" cannot be narrowed.`,
    );
  }
  adapter.check?.({ ...settings, permissions });
}
