import type { AnyEventObject } from 'xstate';
import { tellAgent, type Unresumed } from './agent-messages.js';

/** Whether a refused launch is tried again on a new conversation. */
export function mayStartAfresh({ event }: { event: AnyEventObject }): boolean {
  const unresumed: Unresumed | undefined = event.unresumed;
  return unresumed !== undefined && (!unresumed.isLoss || unresumed.mayLose);
}

/** The inside of a state that launches the agent. That state has the deadline, and takes the last reply. */
export const launchStates = {
  initial: 'resuming',
  states: {
    resuming: {
      description: 'On the conversation that the session has, if any.',
      entry: tellAgent('launch'),
      on: { 'agent.refused': { guard: 'mayStartAfresh', target: 'startingAfresh' } },
    },
    startingAfresh: {
      description: 'On a new conversation, since the old one is gone and was empty, or `onResumeFailure` allows that.',
      entry: tellAgent('relaunch'),
    },
  },
} as const;
