import { z } from 'zod';
import type { Ask, Question } from '../../../machines/contract/index.js';
import { identifier, parse } from './parse.js';
import { someText } from './prompt.js';
import { signal } from './session-options.js';

/** One question of an ask. */
export interface AskQuestion {
  /** Its key in the response's `answers`. */
  id: string;
  /** The question, as the person reads it. */
  text: string;
  /** Labels, each with a description if you like. */
  options?: readonly (string | { label: string; description?: string | undefined })[] | undefined;
  /** Whether several options may be chosen. Default: false. */
  multiple?: boolean | undefined;
  /** Whether an answer may be something other than an option. Default: only if there are no options. */
  freeText?: boolean | undefined;
}

/** The options of `ask`. */
export interface AskOptions {
  /** What the person is asked, in one line. */
  title: string;
  /** Further text, such as the plan to approve. Default: none. */
  body?: string | undefined;
  /** The questions to answer. Default: none, so the person approves or denies. */
  questions?: readonly AskQuestion[] | undefined;
  /** Makes the ask outlive this runtime. A later call with the same id waits for the same request, or gives its response. */
  id?: string | undefined;
  /** Who sees it in the HTTP API. */
  owner?: string | undefined;
  /** Withdraws the ask. */
  signal?: AbortSignal | undefined;
  /** Stops waiting, and leaves the ask open. */
  suspend?: AbortSignal | undefined;
}

const option = z.union([
  someText.transform((label) => ({ label })),
  z.strictObject({ label: someText, description: z.string().optional() }),
]);

const question = z
  .strictObject({
    id: identifier,
    text: someText,
    options: z.array(option).min(1).optional(),
    multiple: z.boolean().default(false),
    freeText: z.boolean().optional(),
  })
  .refine(({ options, freeText }) => options || freeText !== false, 'expected options, since "freeText" is false')
  .transform((given): Question => ({ ...given, freeText: given.freeText ?? !given.options }));

const askOptions = z.strictObject({
  title: someText,
  body: z.string().optional(),
  questions: z
    .array(question)
    .refine((all) => new Set(all.map(({ id }) => id)).size === all.length, 'expected a different id for each')
    .optional(),
  id: identifier.optional(),
  owner: identifier.optional(),
  signal: signal.optional(),
  suspend: signal.optional(),
});

/** Checks `AskOptions`, and gives what the request is to ask beside the rest of them. */
export function parseAsk(
  given: AskOptions,
): Omit<AskOptions, 'title' | 'body' | 'questions'> & { ask: Ask & { title: string; body?: string } } {
  const { title, body, questions, ...rest } = parse(askOptions, given, 'ask options');
  const text = { title, ...(body !== undefined && { body }) };
  const ask: Ask = questions?.length
    ? { kind: 'question', questions }
    : { kind: 'approval', tool: 'ask', input: text, action: { type: 'tool' } };
  return { ...rest, ask: { ...ask, ...text } };
}
