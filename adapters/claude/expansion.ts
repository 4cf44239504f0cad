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

/** An `@` that is not in the middle of a word, as it is in an address. */
const MENTION = /(?<!(?:^|\s)[\w.+-]+)@/g;

/**
 * An older Claude Code reads any file that the model names as `@path` in a skill's arguments, and asks nobody. This gives
 * arguments in which an invisible character prevents that, if they have such a name.
 */
export function withoutMentions(args: unknown): string | undefined {
  const safe = typeof args === 'string' ? args.replace(MENTION, '\u2060@') : undefined;
  return safe === args ? undefined : safe;
}
