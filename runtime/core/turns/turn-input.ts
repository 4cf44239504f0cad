import { isDeepStrictEqual } from 'node:util';
import type { Redact } from '../../../adapters/shared/redact.js';
import { ReinsError, type TurnInput } from '../../../machines/contract/index.js';

/** A turn's input as it is published and stored. */
export function recordOf(input: TurnInput, redact: Redact): TurnInput {
  const record = redact(input);
  return isDeepStrictEqual(record, input) ? record : { ...record, redacted: true };
}

/** Throws unless a repeated call is the same as the first. A retry may well have less time left, another budget, or another `run`'s mode. */
export function refuseOtherInput(id: string, first: TurnInput, again: TurnInput): void {
  const ignored = {
    timeoutMs: null,
    budget: null,
    awaited: null,
    keyCheck: null,
    detached: null,
    onUsageLimit: null,
    runPermissions: null,
  };
  // Format 1 stored a schema without its `$schema`.
  const compared = (input: TurnInput): object => ({
    ...input,
    ...ignored,
    outputSchema: input.outputSchema && { ...input.outputSchema, $schema: null },
  });
  if (isDeepStrictEqual(compared(first), compared(again))) return;
  throw new ReinsError('conflict', `Turn "${id}" exists with another prompt or other options. Use a new id.`);
}

/** The same input, with a paragraph of ours before its prompt. */
export function withPreface(preface: string, input: TurnInput): TurnInput {
  const parts = input.parts && { parts: [{ type: 'text' as const, text: preface }, ...input.parts] };
  return { ...input, prompt: `${preface}\n\n${input.prompt}`, ...parts };
}
