import { z } from 'zod';
import { listRule, RULE_TYPES, type Rule, type Rules, type RuleType } from '../../../machines/contract/index.js';
import { commandPatternFault } from '../rules/command-patterns.js';
import { networkPatternFault } from '../rules/network-patterns.js';
import { pathPatternFault } from '../rules/path-patterns.js';
import { parse } from './parse.js';

const MAX_LENGTH = 1_000;

const FAULTS: Record<RuleType, (pattern: string) => string | undefined> = {
  command: commandPatternFault,
  read: pathPatternFault,
  edit: pathPatternFault,
  network: networkPatternFault,
  tool: (pattern) => (/^[\w.:/*-]+$/.test(pattern) ? undefined : "is not a tool's name, such as mcp__github__*"),
};

const shape = z.union([z.string(), ...RULE_TYPES.map((type) => z.strictObject({ [type]: z.string() }))], {
  error:
    'expected a command, or exactly one of { command }, { read }, { edit }, { network } and { tool } with a pattern',
}) as z.ZodType<Rule>;

/** Checks a `Rule`. Unlike other options, a malformed one is quoted, as nothing else would name it. */
export const rule = shape.superRefine((value, context) => {
  const { type, pattern } = listRule('allow', value);
  const fault = generalFault(pattern) ?? FAULTS[type](pattern);
  const quoted = JSON.stringify(pattern.slice(0, 100));
  if (fault) context.addIssue({ code: 'custom', message: `the ${type} rule ${quoted} ${fault}` });
});

/** Throws `invalid_options` for a malformed rule, as for a form in which a person types one. */
export function checkRule(value: Rule): void {
  parse(rule, value, 'rule');
}

const list = z.array(rule).max(1_000);

/** Checks `Rules`. */
export const rules = z.strictObject({ allow: list, ask: list, deny: list }).partial();

/** Both sets of rules, each rule once. Nothing is ever replaced, so no restriction can be dropped. Throws for a malformed one. */
export function mergeRules(base: Rules | undefined, over: Rules | undefined): Rules | undefined {
  if (!base || !over) return base ?? over;
  for (const given of [base, over]) parse(z.object({ rules }), { rules: given }, 'options');
  const lists = (['allow', 'ask', 'deny'] as const).map((effect) => {
    const all = [...(base[effect] ?? []), ...(over[effect] ?? [])];
    return [effect, [...new Map(all.map((one) => [JSON.stringify(listRule(effect, one)), one])).values()]] as const;
  });
  return Object.fromEntries(lists.filter(([, merged]) => merged.length > 0));
}

function generalFault(pattern: string): string | undefined {
  if (pattern.trim() === '') return 'is empty';
  if (pattern.length > MAX_LENGTH) return `has over ${MAX_LENGTH} characters`;
  return /[\p{Cc}\p{Cs}]/u.test(pattern) ? 'has a control character' : undefined;
}
