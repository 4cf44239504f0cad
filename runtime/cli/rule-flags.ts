import { Option } from 'commander';
import { RULE_TYPES, type Rule, type Rules } from '../index.js';

/** How to write a rule, for the help of a command that takes one. */
export const RULES_HELP = `Rules:
  A command, as in --allow 'npm test *', or one of read:GLOB, edit:GLOB,
  network:HOST and tool:NAME. Deny wins over ask, and ask over allow.`;

/** `--allow`, `--ask` and `--deny`, each of which can be repeated. */
export function ruleOptions(): Option[] {
  const effects = { allow: 'let this run unasked', ask: 'always ask about this', deny: 'refuse this' };
  return Object.entries(effects).map(([effect, description]) =>
    new Option(`--${effect} <rule>`, `${description} (repeatable)`).argParser((text, before: Rule[] = []) => [
      ...before,
      ruleFrom(text),
    ]),
  );
}

/** The `rules` option that the flags stand for. */
export function rulesIn({ allow, ask, deny }: Rules): Rules | undefined {
  return allow || ask || deny ? { allow, ask, deny } : undefined;
}

/** Reads a rule such as `read:.env`. Without a type, it is a command. */
export function ruleFrom(text: string): Rule {
  const type = RULE_TYPES.find((name) => text.startsWith(`${name}:`));
  return type ? ({ [type]: text.slice(type.length + 1) } as Rule) : text;
}

/** A rule as `ruleFrom` reads it. */
export function ruleText(rule: Rule): string {
  return typeof rule === 'string' ? rule : Object.entries(rule).flat().join(':');
}
