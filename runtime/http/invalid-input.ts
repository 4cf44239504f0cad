import type { z } from 'zod';
import { ReinsError } from '../index.js';

type Issue = z.core.$ZodIssue;

/** Input that a schema has refused. The message is for a programmer, and `faults` for a person at a form. */
export class InvalidInput extends ReinsError {
  /** Absent unless each issue is about one field. */
  readonly faults?: { field: string; problem: string }[];

  constructor(subject: string, issues: Issue[]) {
    const listed = issues.map(({ path, message }) => (path.length > 0 ? `"${path.join('.')}": ${message}` : message));
    super('invalid_options', `Invalid ${subject}. ${listed.join('; ')}.`);
    if (issues.every(({ path }) => path.length > 0))
      this.faults = issues.map((issue) => ({ field: issue.path.join('.'), problem: problemOf(issue) }));
  }
}

function problemOf(issue: Issue): string {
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
