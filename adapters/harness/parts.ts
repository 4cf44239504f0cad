import { z } from 'zod';
import type { Action, Usage } from '../../machines/contract/index.js';
import { totalUsage } from '../../machines/contract/index.js';
import { usageSince } from '../shared/usage.js';

const count = z.number().catch(0);
const call = z.object({
  toolCallId: z.string(),
  toolName: z.string(),
  input: z.unknown().optional(),
  providerExecuted: z.boolean().optional(),
});

const tokens = z
  .object({
    inputTokens: count,
    outputTokens: count,
    inputTokenDetails: z.object({ cacheReadTokens: count, cacheWriteTokens: count }).optional(),
  })
  .optional();

/** The parts of an AI SDK stream that mean something to Reins. */
export const streamPart = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text-delta', 'reasoning-delta']), id: z.string(), text: z.string() }),
  z.object({ type: z.literal('text-end'), id: z.string() }),
  z.object({ type: z.literal('tool-input-delta'), id: z.string(), delta: z.string() }),
  call.extend({ type: z.literal('tool-call') }),
  call.extend({ type: z.literal('tool-result'), output: z.unknown().optional(), preliminary: z.boolean().optional() }),
  call.extend({ type: z.literal('tool-error'), error: z.unknown().optional() }),
  z.object({
    type: z.literal('tool-approval-request'),
    approvalId: z.string(),
    toolCall: call,
    isAutomatic: z.boolean().optional(),
  }),
  z.object({ type: z.literal('finish'), finishReason: z.string(), totalUsage: tokens }),
  z.object({ type: z.literal('finish-step'), usage: tokens }),
  z.object({ type: z.literal('error'), error: z.unknown().optional() }),
  z.object({
    type: z.enum([
      'start',
      'start-step',
      'abort',
      'text-start',
      'reasoning-start',
      'reasoning-end',
      'tool-input-start',
      'tool-input-end',
      'tool-approval-response',
    ]),
  }),
]);

/** One of `streamPart`. */
export type Part = z.infer<typeof streamPart>;

/** The part of one type. */
export type PartOf<Type extends Part['type']> = Extract<Part, { type: Type }>;

/** A call of a tool. */
export type Call = z.infer<typeof call>;

/** Whether the model made up the tool. Pi says so in a result that is not marked as an error. */
export function isUnknownTool({ toolName, output }: PartOf<'tool-result'>): boolean {
  return output === `Tool ${toolName} not found`;
}

const text = z.string().optional().catch(undefined);
const targets = z.object({ command: text, file_path: text, notebook_path: text, path: text }).catch({});

/** What a call would do, by the kind that its harness gives the tool. */
export function actionOf({ input }: Call, kind: string | undefined): Action {
  const { command, ...named } = targets.parse(input);
  const paths = Object.values(named).filter((path) => path !== undefined);
  if (kind === 'bash') return { type: 'command', command };
  if (kind === 'edit') return { type: 'edit', paths };
  return kind === 'readonly' && paths.length > 0 ? { type: 'read', paths } : { type: 'tool' };
}

/** The usage so far with one more step's, unless that has none: Pi counts only at the end of a turn. */
export function withStep(before: Usage, { usage }: PartOf<'finish-step'>): Usage | undefined {
  if (!usage || usage.inputTokens + usage.outputTokens === 0) return undefined;
  const { inputTokens, outputTokens, inputTokenDetails: cache } = usage;
  return totalUsage([before, { inputTokens, outputTokens, cachedInputTokens: cache?.cacheReadTokens ?? 0 }]);
}

/** A turn's usage, and the total to count the next from. Pi reports the whole conversation's, and its cache apart. */
export function usageOf(harnessId: string, finish: PartOf<'finish'>, before: Usage): { turn: Usage; total: Usage } {
  const { inputTokens = 0, outputTokens = 0, inputTokenDetails: cache } = finish.totalUsage ?? {};
  const total = { inputTokens, outputTokens, cachedInputTokens: cache?.cacheReadTokens ?? 0 };
  if (harnessId !== 'pi') return { turn: total, total };
  total.inputTokens += total.cachedInputTokens + (cache?.cacheWriteTokens ?? 0);
  return { turn: usageSince(before, total), total };
}
