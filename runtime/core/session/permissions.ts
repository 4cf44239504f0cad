import { createHash } from 'node:crypto';
import {
  type ApprovalAsk,
  type Ask,
  type ListedRule,
  listRule,
  PERMISSION_MODES,
  type PermissionMode,
  type Rule,
} from '../../../machines/contract/index.js';
import type { Findings } from '../rules/findings.js';
import { type Boundary, type Reach, reachOf } from './reach.js';

/** What the mode and the rules make of an action. */
export type Ruling = 'allow' | 'ask' | 'refuse';

const RULINGS: Record<PermissionMode, Record<Reach, Ruling>> = {
  'read-only': { read: 'allow', edit: 'refuse', other: 'refuse' },
  'allow-reads': { read: 'allow', edit: 'ask', other: 'ask' },
  'allow-edits': { read: 'allow', edit: 'allow', other: 'ask' },
  'allow-all': { read: 'allow', edit: 'allow', other: 'allow' },
};

/** The mode that allows less. */
export function narrower(a: PermissionMode, b: PermissionMode): PermissionMode {
  return PERMISSION_MODES.indexOf(a) < PERMISSION_MODES.indexOf(b) ? a : b;
}

/** All that is known of an action before a mode is applied to it. */
export interface Assessment extends Findings {
  reach: Reach;
}

/** Marks a stored grant that is a rule. No hash has a colon. */
const RULE_GRANT = 'rule:';

/** The one permission policy, for every kind of agent, with a session's rules and grants. */
export class Permissions {
  readonly #rules: readonly ListedRule[];
  readonly #grants = new Set<string>();
  readonly #store: (grants: string[]) => void;

  /** `store` gets the grant of an action as a hash, since a command may hold a secret. */
  constructor(rules: readonly ListedRule[], store: (grants: string[]) => void) {
    this.#rules = rules;
    this.#store = store;
  }

  /** Follows an action's paths, and holds it against the rules. With neither, the answer comes at once. */
  assess(ask: Ask, boundary: Boundary | undefined): Assessment | Promise<Assessment> {
    const reach = reachOf(ask, boundary);
    const granted = [...this.#grants].flatMap((grant) =>
      grant.startsWith(RULE_GRANT) ? listRule('allow', JSON.parse(grant.slice(RULE_GRANT.length))) : [],
    );
    if (ask.kind !== 'approval' || this.#rules.length + granted.length === 0)
      return typeof reach === 'string' ? { reach } : reach.then((found) => ({ reach: found }));
    const findings = import('../rules/findings.js').then(({ applyRules }) =>
      applyRules(ask, { rules: this.#rules, granted }, boundary),
    );
    return Promise.all([reach, findings]).then(([found, more]) => ({ reach: found, ...more }));
  }

  /** A grant answers what would be asked, and a granted rule what only the mode would ask. Neither overrides a refusal. */
  rule(ask: ApprovalAsk, assessment: Assessment, mode: PermissionMode): Ruling {
    const { reach, isGranted } = assessment;
    const byRules = refine(ask.rulesOnly ? 'allow' : RULINGS[mode][reach], assessment, mode);
    const hasAskRule = ask.askRule !== undefined;
    const ruling = byRules !== 'refuse' && hasAskRule ? askingIn(mode) : byRules;
    if (ruling !== 'ask') return ruling;
    const isKnown = [ask, asOnceReported(ask)].some((form) => this.#grants.has(keyOf(form, reach)));
    return isKnown || (isGranted && !hasAskRule) ? 'allow' : 'ask';
  }

  /** Allows the same command, URL or paths, or the same other tool, for the rest of the session. */
  grant(ask: ApprovalAsk, reach: Reach): void {
    this.#add(keyOf(ask, reach));
  }

  /** Allows what a rule covers for the rest of the session. */
  grantRule(rule: Rule): void {
    this.#add(RULE_GRANT + JSON.stringify(rule));
  }

  /** Takes back the grants of a stored session. */
  restore(grants: readonly string[]): void {
    for (const grant of grants) this.#grants.add(grant);
  }

  #add(grant: string): void {
    if (!this.#grants.has(grant)) this.#store([...this.#grants.add(grant)]);
  }
}

/** An action as earlier releases stored it. They gave a command as it is in the tool's input, with any shell around it. */
export function asOnceReported(ask: ApprovalAsk): ApprovalAsk {
  const { command } = Object(ask.input);
  const isCommand = typeof command === 'string' && ask.action.command !== undefined;
  return isCommand ? { ...ask, action: { ...ask.action, command } } : ask;
}

/** Deny wins over ask, ask over allow, and allow over the mode. An ask rule opens no more of a command than it names. */
function refine(byMode: Ruling, { restriction, doubt, isAllowed, isAskable }: Findings, mode: PermissionMode): Ruling {
  if (restriction?.effect === 'deny') return 'refuse';
  if (restriction) return byMode !== 'refuse' || isAskable ? 'ask' : 'refuse';
  if (doubt) return askingIn(mode);
  return isAllowed ? 'allow' : byMode;
}

/** Under `read-only`, only an ask rule of the session's has anybody asked. */
function askingIn(mode: PermissionMode): Ruling {
  return mode === 'read-only' ? 'refuse' : 'ask';
}

/** Includes the reach, so that a grant for a file inside does not follow it once it is a link to outside. */
function keyOf({ tool, input, action }: ApprovalAsk, reach: Reach): string {
  const { type, command, paths = [], url } = action;
  const named = command !== undefined || url !== undefined || paths.length > 0;
  // An action that names nothing would match too much, so its whole input has to match.
  const target = named ? [command, url, paths.toSorted()] : [tool, type === 'tool' ? null : input];
  return createHash('sha256')
    .update(JSON.stringify([type, reach, target]))
    .digest('base64url');
}
