import type { Survey } from '../../../machines/charts/turn-setup.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { SessionAgent } from '../agent/session-agent.js';
import type { TurnDriver } from './turn-driver.js';

const DENIED = 'A path that a rule denies has appeared since the sandbox was made';
const CHANGED = "The session's credential or model has changed";

/** The step `survey`, which finds out whether a turn needs a new launch of its agent. */
export async function survey(agent: Readonly<SessionAgent>, turn: TurnDriver): Promise<Survey> {
  const showsDenied = await agent.showsDenied();
  if (!showsDenied && !(await agent.hasNewSettings())) return 'current';
  if (!agent.hasHistory) return 'outdated';
  const [code, cause] = showsDenied ? ['sandbox_renewed', DENIED] : ['agent_restarted', CHANGED];
  if (!agent.isResumable) {
    const remedy = showsDenied ? 'Remove that path, or start' : 'Start';
    const message = `${cause}, and this conversation cannot be resumed by a new process. ${remedy} a new session. The prompt was not sent.`;
    turn.noteFailure(new ReinsError('unsupported', message));
    return 'stuck';
  }
  if (!(await agent.isDispensable()))
    turn.warn(code, `${cause}, so the agent is started again. That ends what it had left running.`);
  return 'outdated';
}
