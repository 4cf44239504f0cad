import { resolve } from 'node:path';
import { type ApprovalAsk, type ListedRule, restrictionsIn } from '../../../machines/contract/index.js';
import type { Boundary } from '../session/reach.js';
import { commandSubject } from './command-rules.js';
import type { Match } from './match.js';
import { fileSubject, networkSubject, type Subject, toolSubject, unknownSubject } from './subjects.js';

/** What a session's rules say of an action. */
export interface Findings {
  /** The strictest deny or ask rule that applies. */
  restriction?: ListedRule;
  /** A deny or ask rule that may apply. */
  doubt?: ListedRule;
  /** Whether allow rules cover all of it. */
  isAllowed?: boolean;
  /** Whether allow and ask rules do together. */
  isAskable?: boolean;
  /** Whether allow rules do together with those that approvals have carried. */
  isGranted?: boolean;
}

/** Holds an action against rules, the strictest first, and those that a person has granted. It never rejects. */
export async function applyRules(
  ask: ApprovalAsk,
  { rules, granted }: Record<'rules' | 'granted', readonly ListedRule[]>,
  boundary: Boundary | undefined,
): Promise<Findings> {
  const subject = await subjectOf(ask, boundary);
  const match = async (rule: ListedRule): Promise<Match> =>
    rule.type === 'tool' && rule.pattern === ask.tool ? 'yes' : subject.restrictedBy(rule);
  const opens = async (some: readonly ListedRule[]): Promise<boolean> => some.length > 0 && subject.openedBy(some);
  const allowing = rules.filter(({ effect }) => effect === 'allow');
  let doubt: ListedRule | undefined;
  for (const rule of restrictionsIn(rules)) {
    const found = await match(rule).catch(() => 'maybe');
    if (found === 'maybe') doubt ??= rule;
    if (found !== 'yes') continue;
    const isAskable = rule.effect === 'ask' && (await opens(rules.filter(({ effect }) => effect !== 'deny')).catch(no));
    return { restriction: rule, doubt, isAskable };
  }
  if (doubt) return { doubt };
  const isAllowed = await opens(allowing).catch(no);
  return { isAllowed, isGranted: granted.length > 0 && (await opens([...allowing, ...granted]).catch(no)) };
}

async function subjectOf(ask: ApprovalAsk, boundary: Boundary | undefined): Promise<Subject> {
  const { type, command, paths = [], url } = ask.action;
  if (type === 'network') return networkSubject(url);
  if (type === 'tool') return toolSubject(ask.tool, boundary?.hostTools.includes(ask.tool) ?? false);
  if (!boundary) return unknownSubject(ask);
  if (type !== 'command') return paths.length > 0 ? fileSubject(type, paths, boundary) : unknownSubject(ask);
  if (command === undefined) return unknownSubject(ask);
  const folder = ask.cwd ?? paths[0] ?? '.';
  const cwd = resolve(
    boundary.workspace,
    folder.replace(/^~(?=\/|$)/, () => boundary.homes[0] ?? '/'),
  );
  return commandSubject(command, cwd, boundary).catch(() => unknownSubject(ask));
}

function no(): boolean {
  return false;
}
