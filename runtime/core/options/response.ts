import { z } from 'zod';
import { type Answers, type Ask, type Question, ReinsError, type Response } from '../../../machines/contract/index.js';
import { parse } from './parse.js';
import { rule } from './rules.js';

const response = z.discriminatedUnion(
  'type',
  [
    z.strictObject({
      type: z.literal('approve'),
      scope: z.enum(['once', 'session']).optional(),
      rule: rule.optional(),
    }),
    z.strictObject({ type: z.literal('deny'), reason: z.string().optional() }),
    z.strictObject({
      type: z.literal('answer'),
      answers: z.record(
        z.string(),
        z.union([z.string(), z.array(z.string())], { error: 'expected text or a list of text' }),
      ),
    }),
    z.strictObject({ type: z.literal('cancel') }),
  ],
  { error: "expected a response of type 'approve', 'deny', 'answer' or 'cancel'" },
);

/** Checks that a value is a response that suits the request. An unsuitable one is refused, never weakened. */
export function parseResponse(ask: Ask, value: unknown): Response {
  const parsed = withoutBlanks(ask, parse(response, value, 'response', 'invalid_response'));
  const fault = faultOf(ask, parsed);
  if (fault) throw new ReinsError('invalid_response', `Invalid response: ${fault}. The request is still pending.`);
  return parsed;
}

/** An empty answer to an optional question leaves it out. */
function withoutBlanks(ask: Ask, parsed: Response): Response {
  if (ask.kind !== 'question' || parsed.type !== 'answer') return parsed;
  const optional = ask.questions.filter((question) => question.optional).map(({ id }) => id);
  const given = Object.entries(parsed.answers).filter(([id, answer]) => answer !== '' || !optional.includes(id));
  return { ...parsed, answers: Object.fromEntries(given) };
}

function faultOf(ask: Ask, parsed: Response): string | undefined {
  if (parsed.type === 'approve' && parsed.rule !== undefined && parsed.scope !== 'session')
    return `"rule" needs the scope 'session'`;
  if ('title' in ask && parsed.type === 'approve' && parsed.scope === 'session')
    return `${'budget' in ask ? 'a raise' : "a program's question"} is asked once, so it cannot be approved for the session`;
  if (ask.kind === 'approval') return parsed.type === 'answer' ? "an approval takes 'approve' or 'deny'" : undefined;
  if (parsed.type === 'approve') return "a question takes 'answer' or 'deny'";
  if (parsed.type !== 'answer') return undefined;
  const unknown = Object.keys(parsed.answers).find((id) => !ask.questions.some((question) => question.id === id));
  if (unknown !== undefined) return `there is no question ${JSON.stringify(unknown)}`;
  return ask.questions.map((question) => answerFault(question, parsed.answers)).find(Boolean);
}

function answerFault(
  { id, options = [], multiple, freeText, optional }: Question,
  answers: Answers,
): string | undefined {
  const question = `question ${JSON.stringify(id)}`;
  const chosen = Object.hasOwn(answers, id) ? [answers[id]].flat() : [];
  if (chosen.length === 0) return optional ? undefined : `${question} has no answer`;
  if (chosen.length > 1 && !multiple) return `${question} takes one answer`;
  const labels = options.map((option) => option.label);
  if (freeText || chosen.every((answer) => labels.includes(answer as string))) return undefined;
  return `${question} takes only ${labels.map((label) => JSON.stringify(label)).join(', ')}`;
}
