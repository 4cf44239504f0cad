import type { AnyActorRef } from 'xstate';

// What the charts and the `agent` actor say to each other. Prompts, responses and errors stay outside, and travel by id.

/** What a chart asks of the `agent` actor, which replies to that chart. `dismiss` and `catchUp` get none. */
export type AgentCommand =
  | { type: 'launch' }
  /** Ends a launch that could not resume, and launches on a new conversation. */
  | { type: 'relaunch' }
  | { type: 'prompt' }
  | { type: 'answer'; requestId: string }
  /** Unblocks the agent with a `cancel` reply to a request that nobody will answer. */
  | { type: 'dismiss'; requestId: string }
  | { type: 'steer' }
  | { type: 'cancel' }
  /** Has it report the work that the agent began while a turn's success waited for its commit. */
  | { type: 'catchUp' };

/** A command, and the actor that waits for the reply. */
export type Envelope = AgentCommand & { from: AnyActorRef };

/** What is at stake when a launch cannot continue the conversation. */
export interface Unresumed {
  /** Whether a turn is known to have reached the agent. */
  isLoss: boolean;
  /** Whether the caller would rather lose that than fail. */
  mayLose: boolean;
}

/** The reply to a command. `uncertain` is false only if the agent certainly did not act on it. */
export type AgentReply =
  { type: 'agent.accepted' } | { type: 'agent.refused'; uncertain: boolean; unresumed?: Unresumed };

/** Whether the agent has said anything since the silence timer was last set, or has a tool running. */
export type Activity = 'quiet' | 'heard' | 'tool';

/** What the `agent` actor reports of the work on a prompt. */
export type AgentReport =
  | { type: 'agent.active'; activity: Activity }
  | { type: 'agent.asked'; id: string; needsPerson: boolean; parkable: boolean }
  | { type: 'agent.withdrew' }
  /**
   * With `review`, a success is not yet the turn's: there is a schema to check, or more input to send.
   * A `limited` failure is a usage limit that lifts in time. With `unlisted`, a call that the agent refused by itself is still being matched to the rules.
   */
  | {
      type: 'agent.ended';
      status: 'completed' | 'aborted' | 'failed';
      review: boolean;
      limited?: boolean;
      unlisted?: boolean;
    };

/** The action that sends a command without a payload. */
export const tellAgent = <Type extends 'launch' | 'relaunch' | 'prompt' | 'catchUp'>(type: Type) =>
  ({ type: 'tellAgent', params: { type } }) as const;
