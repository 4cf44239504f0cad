import { type AgentSettings, describeRule } from '../../machines/contract/index.js';

/** ACP has no way to give the reason for a refusal, so the system prompt tells the model the rules beforehand. */
export function notesOnDenyRules({ rules }: Pick<AgentSettings, 'rules'>): string[] {
  const denying = rules.filter(({ effect }) => effect === 'deny').map(describeRule);
  return denying.length > 0 ? [`A tool call that one of these rules covers is refused: ${denying.join(', ')}.`] : [];
}
