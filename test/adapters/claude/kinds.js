/** The two kinds that run Claude Code. */
export const KINDS = ['claude', 'acp:claude-code'];
