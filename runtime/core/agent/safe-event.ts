import type { Redact } from '../../../adapters/shared/redact.js';
import { type AgentEvent, MAX_NESTING, nestsTooDeep, TOO_DEEP } from '../../../machines/contract/index.js';

/** An adapter's event as it may be kept: without credentials, and without what nests too deep to copy or store. */
export function safeEvent({ type, ...payload }: AgentEvent, redact: Redact): AgentEvent {
  const kept: { data: object; raw?: unknown } = payload;
  if (nestsTooDeep(kept.raw)) delete kept.raw;
  if (nestsTooDeep(kept.data, MAX_NESTING + 1)) {
    const fields = Object.entries(kept.data).map(([name, value]) => [name, nestsTooDeep(value) ? TOO_DEEP : value]);
    kept.data = Object.fromEntries(fields);
  }
  return { type, ...redact(kept) } as AgentEvent;
}
