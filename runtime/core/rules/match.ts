/** Whether a rule applies to an action. It is `maybe` where that depends on something that cannot be seen. */
export type Match = 'yes' | 'maybe' | 'no';

/** Whether a rule applies to any of several things. */
export function anyOf(matches: readonly Match[]): Match {
  return matches.includes('yes') ? 'yes' : matches.includes('maybe') ? 'maybe' : 'no';
}
