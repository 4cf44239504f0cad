import type { Survey } from '../../../machines/charts/turn-setup.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { SessionAgent } from '../agent/session-agent.js';
import type { TurnDriver } from './turn-driver.js';

const CAUSE = 'A path that a rule denies has appeared since the sandbox was made';

/** The step `survey`, which finds out whether a turn needs a new sandbox. */
export async function survey(agent: Readonly<SessionAgent>, turn: TurnDriver): Promise<Survey> {
  if (!(await agent.showsDenied())) return 'current';
  if (!agent.hasHistory) return 'outdated';
  if (!agent.isResumable) {
    const message = `${CAUSE}, and this conversation cannot be resumed in another. Remove that path, or start a new session. The prompt was not sent.`;
    turn.noteFailure(new ReinsError('unsupported', message));
    return 'stuck';
  }
  if (!(await agent.isDispensable()))
    turn.warn('sandbox_renewed', `${CAUSE}, so the agent is started again. That ends what it had left running.`);
  return 'outdated';
}
