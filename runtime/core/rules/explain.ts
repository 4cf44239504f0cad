import {
  type ApprovalAsk,
  type Ask,
  type Denial,
  describeRule,
  type PermissionMode,
  type Rule,
} from '../../../machines/contract/index.js';
import type { Findings } from './findings.js';

/** What the model is told of a refusal. */
export function refusedBecause({ restriction, doubt }: Findings, mode: PermissionMode): string {
  if (restriction?.effect === 'deny') return `The ${describeRule(restriction)} forbids this.`;
  return `The permission mode is ${mode}${doubt ? `, and the ${describeRule(doubt)} may apply to this` : ''}.`;
}

/** A refused call, with the deny rule that refused it. A diff would quote a file that may not be read. */
export function denialOf({ tool, action }: ApprovalAsk, { restriction }: Findings, reason: string | undefined): Denial {
  if (restriction?.effect !== 'deny') return { tool, action, reason };
  const { type, pattern } = restriction;
  const { diff: _, ...unquoted } = action;
  return {
    tool,
    action: type === 'read' ? unquoted : action,
    reason,
    rule: type === 'command' ? pattern : ({ [type]: pattern } as Rule),
  };
}

/** A request as callers see it, with the rules that have it asked. */
export function askedBecause(ask: Ask, { restriction, doubt }: Findings): Ask {
  if (ask.kind !== 'approval') return ask;
  const { rulesOnly: _, ...shown } = ask;
  const reasons = [ask.askRule, restriction && describeRule(restriction), doubt && `perhaps ${describeRule(doubt)}`];
  const askRule = reasons.filter(Boolean).join(', and ');
  return askRule ? { ...shown, askRule } : shown;
}
