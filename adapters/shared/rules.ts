import { describeRule, type ListedRule, ReinsError } from '../../machines/contract/index.js';

/** Refuses the first of some rules that would not hold, if there is one. `why` ends with the next step. */
export function refuseRules([rule]: readonly ListedRule[], why: string): void {
  if (rule) throw new ReinsError('unsupported', `The ${describeRule(rule)} would not hold: ${why}.`);
}
