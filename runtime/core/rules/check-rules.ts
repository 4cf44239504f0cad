import { refuseRules } from '../../../adapters/shared/rules.js';
import { type Adapter, capabilitiesOf, type ListedRule, restrictionsIn } from '../../../machines/contract/index.js';

/** Refuses a deny or ask rule that a kind of agent cannot be held to. An allow rule only answers what the agent asks. */
export function checkRules(adapter: Adapter, rules: readonly ListedRule[]): void {
  const { kind, unaskedTools = [] } = adapter;
  const capabilities = capabilitiesOf(adapter);
  const remedy = 'Remove the rule, or use another agent';
  if (capabilities.rules === 'unsupported')
    refuseRules(restrictionsIn(rules), `"${kind}" cannot be made to ask about every call. ${remedy}`);
  if (capabilities.confinedReads === 'unsupported')
    refuseRules(restrictionsIn(rules, 'read'), `"${kind}" reads files without asking. ${remedy}`);
  refuseRules(
    restrictionsIn(rules, 'tool').filter(({ pattern }) => unaskedTools.includes(pattern)),
    `"${kind}" does not ask about that tool. ${remedy}`,
  );
}
