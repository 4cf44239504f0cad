import { characters, fitsPattern } from '../../shared/wildcards.js';

/** One of opencode's permission rules. In a list, the last that matches decides. */
export interface Rule {
  action: string;
  resource: string;
  effect: string;
}

/** The rules in a repository's settings: for all of opencode's agents, and for each by name. */
export interface RepositoryRules {
  all: Rule[];
  agents: Record<string, Rule[]>;
}

/** The rule that denies a request, or else one that asks about it. No list can lift what another restricts. */
export function restrictionOf(lists: Rule[][], action: string, resources: readonly string[]): Rule | undefined {
  const deciding = lists.flatMap((rules) =>
    resources.flatMap(
      (resource) => rules.findLast((rule) => matches(rule.action, action) && matches(rule.resource, resource)) ?? [],
    ),
  );
  return deciding.find(({ effect }) => effect === 'deny') ?? deciding.find(({ effect }) => effect === 'ask');
}

/** `*` stands for any text and `?` for one character. `git *` also covers `git` alone. */
function matches(pattern: string, text: string): boolean {
  const [wanted = '', given = ''] = [pattern, text].map((each) => each.replaceAll('\\', '/'));
  const fits = (glob: string): boolean => fitsPattern(characters(glob, '?'), given);
  return fits(wanted) || (wanted.endsWith(' *') && fits(wanted.slice(0, -2)));
}
