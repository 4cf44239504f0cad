import type { z } from 'zod';

/** What is wrong with a form's field, in words that read on from its name. The issue must have its input. */
export function problemOf(issue: z.core.$ZodIssue): string {
  if (issue.code === 'too_big') {
    const unit = { string: 'characters', array: 'entries' }[issue.origin as string];
    return unit ? `can have at most ${issue.maximum} ${unit}` : `can be at most ${issue.maximum}`;
  }
  if (issue.code === 'too_small') {
    if (issue.origin === 'string') return 'is too short';
    return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
  }
  if (issue.code === 'invalid_type') {
    if (issue.input === undefined) return 'is missing';
    return { number: 'must be a number', int: 'must be a whole number' }[issue.expected as string] ?? 'is not valid';
  }
  const rule = /^expected ((no|more|at most) .*)/.exec(issue.message)?.[1];
  return rule ? `must have ${rule}` : 'is not valid';
}
