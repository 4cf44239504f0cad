import { type AgentSettings, describeRule } from '../../machines/contract/index.js';

/** ACP has no field for the reason of a refusal, and an agent may refuse a path by itself. So the model is told the rules beforehand. */
export function notesOnDenyRules({ rules }: Pick<AgentSettings, 'rules'>): string[] {
  const denying = rules.filter(({ effect }) => effect === 'deny').map(describeRule);
  return denying.length > 0 ? [`A tool call that one of these rules covers is refused: ${denying.join(', ')}.`] : [];
}
