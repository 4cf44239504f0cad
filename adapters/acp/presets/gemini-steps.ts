import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import preload from '#embedded/gemini-preload';
import type { Files } from '../../../machines/contract/index.js';
import type { Dialect } from '../preset.js';
import { OWN_OPTIONS, STEP_METHOD } from './gemini-preload.js';

const count = z.number().catch(0);
const Step = z.object({
  id: z.string().optional(),
  model: z.string().optional().catch(undefined),
  reason: z.string(),
  usage: z
    .object({
      promptTokenCount: count,
      cachedContentTokenCount: count,
      candidatesTokenCount: count,
      thoughtsTokenCount: count,
    })
    .optional(),
});

/** Copies the module that reports model steps to the private home, and gives the variables that load it. */
export async function installPreload(
  files: Files,
  home: string,
  { NODE_OPTIONS: own = '' }: Readonly<Record<string, string>>,
): Promise<Record<string, string>> {
  const file = join(home, 'reins.mjs');
  await files.write(file, preload['reins.mjs'] as string);
  return { [OWN_OPTIONS]: own, NODE_OPTIONS: `${own} --import=${pathToFileURL(file)}`.trim() };
}

/** Makes the reader of those reports, for one process. */
export function stepReader(): NonNullable<Dialect['extension']> {
  let lastId: string | undefined;
  return (method, params) => {
    const step = method === STEP_METHOD ? Step.safeParse(params).data : undefined;
    if (!step) return undefined;
    const { id, model, reason: stopReason, usage } = step;
    // Gemini CLI may parse a copy of a response.
    const isNew = id === undefined || id !== lastId;
    lastId = id;
    if (!usage?.promptTokenCount || !isNew) return { events: [], stopReason };
    const data = {
      inputTokens: usage.promptTokenCount,
      outputTokens: usage.candidatesTokenCount + usage.thoughtsTokenCount,
      cachedInputTokens: usage.cachedContentTokenCount,
    };
    return { events: [{ type: 'usage', data, step: { model } }], stopReason };
  };
}
