/** What a rule can be about. */
export const RULE_TYPES = ['command', 'read', 'edit', 'network', 'tool'] as const;

/** One of `RULE_TYPES`. */
export type RuleType = (typeof RULE_TYPES)[number];

/** A pattern for some actions. A bare string is a command, such as `'npm test *'`. Paths are globs from the workspace. */
export type Rule =
  string | { command: string } | { read: string } | { edit: string } | { network: string } | { tool: string };

/** Refines the permission mode: `deny` wins over `ask`, `ask` over `allow`, and `allow` over the mode. */
export interface Rules {
  /** Actions that run without asking. Default: none. */
  allow?: readonly Rule[] | undefined;
  /** Actions that need an approval, even where the mode or an `allow` rule would let them run. Default: none. */
  ask?: readonly Rule[] | undefined;
  /** Actions that are always refused. Default: none. */
  deny?: readonly Rule[] | undefined;
}

/** A rule with the list that it is in. */
export interface ListedRule {
  effect: keyof Rules;
  type: RuleType;
  pattern: string;
}

/** Some paths, and all that lies in them. */
export interface PathGlob {
  /** An absolute path, in which no character is special. */
  base: string;
  /** The names below it. `**` is any number of names, and in a name `*` is any text and `?` one character. */
  names: readonly string[];
}

/** A rule in its list. */
export function listRule(effect: keyof Rules, rule: Rule): ListedRule {
  const [type, pattern] = typeof rule === 'string' ? ['command', rule] : (Object.entries(rule)[0] as string[]);
  return { effect, type: type as RuleType, pattern: pattern as string };
}

/** All the rules, the strictest first. */
export function listRules(rules: Rules = {}): ListedRule[] {
  return (['deny', 'ask', 'allow'] as const).flatMap((effect) =>
    (rules[effect] ?? []).map((rule) => listRule(effect, rule)),
  );
}

/** The deny and ask rules: all of them, or those of some types. */
export function restrictionsIn(rules: readonly ListedRule[], ...types: RuleType[]): ListedRule[] {
  return rules.filter(({ effect, type }) => effect !== 'allow' && (types.length === 0 || types.includes(type)));
}

/** A rule as a message names it, such as `deny rule { read: ".env" }`. */
export function describeRule({ effect, type, pattern }: ListedRule): string {
  const text = JSON.stringify(pattern);
  return `${effect} rule ${type === 'command' ? text : `{ ${type}: ${text} }`}`;
}
