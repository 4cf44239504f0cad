/** Takes up no room, and is no white space, so it hides a marker from an agent but not from its model. */
const WORD_JOINER = '\u2060';

/** A prompt that no agent takes for one of its own commands. The protocol has no switch for them. */
export function withoutCommand(prompt: string): string {
  return /^\s*[/$]/.test(prompt) ? WORD_JOINER + prompt : prompt;
}

/** A text in which no agent finds an `@path` to import. */
export function withoutImports(text: string): string {
  return text.replace(/(?<=^|\s)@/g, `${WORD_JOINER}@`);
}
