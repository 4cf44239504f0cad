// This folder runs inside a preset's Node process, ahead of it, from a copy. It adds what ACP lacks, and holds no permission mode.

/** Holds the `NODE_OPTIONS` that the agent would have had without us. It is set only there. */
export const OWN_OPTIONS = 'AGENT_REINS_NODE_OPTIONS';

/** The file in Gemini CLI's private home that holds the options of `patchGemini`. */
export const PATCH_OPTIONS = 'reins.json';

/** Gemini CLI's folder for long output, in that of a workspace. */
export const OUTPUTS = 'tool-outputs';

/** Where a session's is kept. Gemini CLI deletes its own `session-ID` on a load, and this one only when it is old. */
export function outputFolderOf(sessionId: string): string {
  return `${OUTPUTS}/session-reins-${sessionId}`;
}

/** What the host sends. The agent itself sees none of these. */
export const FROM_HOST = {
  /** A request to send `beforeStep` from now on. */
  holdSteps: '_reins/hold_steps',
  /** A request for Claude Code's own totals. */
  usage: '_reins/usage',
  /** A request to give Claude Code more settings. Its result is whether it took them. */
  applySettings: '_reins/apply_settings',
  /** The notification that the host has stopped the turn, and is about to close the process. */
  closing: '_reins/closing',
} as const;

/** What the host is sent. */
export const TO_HOST = {
  /** The notification that reports the end of a model call. */
  step: '_reins/step',
  /** The notification that a prompt has reached the agent, with its `mark`. See `AgentTurn.mark`. */
  prompted: '_reins/prompted',
  /** A request for a `Release`. */
  beforeStep: '_reins/before_step',
} as const;

/** The host's word on a model call that is held. */
export interface Release {
  /** If it is false, a cancel has come before it. */
  mayGoOn: boolean;
  /** For the hook that holds the call. */
  output?: object;
}

/** The `_meta` of a refused permission that has a reason. */
export interface RefusalMeta {
  reins: { toolCallId: string; reason: string };
}
