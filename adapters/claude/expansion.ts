import type { Part } from '../../machines/contract/index.js';

/**
 * The start of any slash command but `/compact` and a skill's. Claude Code's others change the model, the conversation
 * or the user's settings behind the session's back, or begin work that outlasts the turn.
 */
const OTHER_COMMAND = /^\s*\/(?!(compact|[\w-]+:[\w:-]+)(\s|$))/;

/** Whether Claude Code may look for a slash command and `@path`s in a prompt, under `expandPrompts`. */
export function isExpandable(parts: readonly Part[]): boolean {
  return !parts.some((part) => part.type === 'text' && OTHER_COMMAND.test(part.text));
}
