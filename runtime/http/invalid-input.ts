import type { z } from 'zod';
import { problemOf } from '../../adapters/shared/plain-problem.js';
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
