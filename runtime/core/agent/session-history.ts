import { type Conversation, ReinsError } from '../../../machines/contract/index.js';
import type { StoredSession } from '../../../store/store.js';
import type { SessionConfig } from '../options/session-config.js';
import type { LaunchPlan } from './agent-launch.js';

type Progress = StoredSession['history'];

/** Which conversation a session has, how far that has got, and so what its next launch continues. */
export class SessionHistory {
  conversation?: Conversation;
  #progress: Progress = 'none';
  /** Whether the next launch branches the conversation, and before which mark if not at its end. */
  #branching: Pick<LaunchPlan, 'fork' | 'before'> = {};

  /** Whether a prompt may have reached the agent. */
  get exists(): boolean {
    return this.#progress !== 'none';
  }

  /** Whether the agent has certainly taken a prompt. */
  get hasStarted(): boolean {
    return this.#progress === 'started';
  }

  /** Whether a launch would know what to continue. */
  get isNamed(): boolean {
    return this.conversation !== undefined || !this.exists;
  }

  /** Sets the conversation that the next launch continues or branches. */
  restore(conversation: Conversation | undefined, progress: Progress, fork = false, before?: string): void {
    this.conversation = conversation;
    this.#progress = progress;
    this.#branching = { fork, before };
  }

  /** Takes the conversation of a launch that has opened. */
  adopt(conversation: Conversation | undefined, { resume }: LaunchPlan): void {
    this.restore(conversation, resume ? this.#progress : 'none');
  }

  /** Notes that a prompt may reach the agent, or has. */
  notePrompt(progress: 'queued' | 'started'): void {
    if (!this.hasStarted) this.#progress = progress;
  }

  /** Throws if there is a conversation, and the agent cannot continue it. */
  plan({ adapter, capabilities }: SessionConfig): LaunchPlan {
    if (!this.exists) return {};
    if (this.conversation && capabilities.resume !== 'unsupported')
      return { resume: this.conversation, ...this.#branching };
    throw new ReinsError('resume_failed', `"${adapter.kind}" cannot continue this conversation. Start a new session.`);
  }
}
