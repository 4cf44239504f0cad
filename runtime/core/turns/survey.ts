import type { Survey } from '../../../machines/charts/turn-types.js';
import { ReinsError, type Reply } from '../../../machines/contract/index.js';
import type { SessionAgent } from '../agent/session-agent.js';
import type { TurnDriver } from './turn-driver.js';

const DENIED = 'A path that a rule denies has appeared since the sandbox was made';
const CHANGED = "The session's credential or model has changed";
const UNFIT = 'The agent may still be working on its last turn';
const WAIT = `${DENIED}, so this was not run. End your reply now, and you will be asked to go on in a new sandbox.`;
const GO_ON = 'The sandbox is up to date again. Go on with your task, starting with what was not run.';

/** The step `survey`, which finds out whether a turn needs a new launch of its agent. */
export async function survey(agent: Readonly<SessionAgent>, turn: TurnDriver): Promise<Survey> {
  const isBehind = (await agent.catchUp?.()) === false;
  const showsDenied = await agent.showsDenied();
  // A turn keeps the credential and the model that it began with.
  const isFurther = turn.hasTag('refitting');
  const hasChanged = !showsDenied && !isFurther && (await agent.hasNewSettings());
  if (!showsDenied && !hasChanged && (isFurther || !agent.needsRestart))
    return isBehind && (!agent.hasHistory || (await agent.isDispensable())) ? 'outdated' : 'current';
  if (!agent.hasHistory) return 'outdated';
  const [code, cause] = showsDenied ? ['sandbox_renewed', DENIED] : ['agent_restarted', hasChanged ? CHANGED : UNFIT];
  if (!agent.isResumable) {
    const remedy = showsDenied ? 'Remove that path, or start' : 'Start';
    const message = `${cause}, and this conversation cannot be resumed by a new process. ${remedy} a new session. The ${isFurther ? 'turn was stopped' : 'prompt was not sent'}.`;
    turn.noteFailure(new ReinsError('unsupported', message));
    return 'stuck';
  }
  if (!(await agent.isDispensable()))
    turn.warn(code, `${cause}, so the agent is started again. That ends what it had left running.`);
  return 'outdated';
}

/**
 * The refusal that takes the place of an approval if a program would run in a sandbox that shows a denied path. The turn
 * then has a further prompt, before which its chart renews the sandbox. Rules judge the other tools by their paths.
 */
export async function holdBack(agent: Readonly<SessionAgent>, turn: TurnDriver): Promise<Reply | undefined> {
  if (!(await agent.showsDenied())) return undefined;
  turn.attempts.holdOnce(GO_ON);
  return { type: 'deny', reason: WAIT };
}
