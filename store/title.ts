import type { TurnInput } from '../machines/contract/index.js';

const MAX_GIST = 120;

/** The start of a prompt on one line, which can stand for its session. There is none if it has no text, or no caller wrote it. */
export function gistOf({ prompt = '', origin, continues, takesUp }: Partial<TurnInput>): string | undefined {
  if (origin || continues || takesUp) return undefined;
  const start = prompt.trimStart().slice(0, MAX_GIST * 10);
  const characters = [...start.replace(/\s+/g, ' ').trimEnd()];
  return characters.slice(0, MAX_GIST).join('') + (characters.length > MAX_GIST ? '…' : '') || undefined;
}

/** See `SessionInfo.title`. `gist` is that of the first prompt. */
export function titleOf(metadata: Record<string, unknown> | undefined, gist: string | undefined): string | undefined {
  return (typeof metadata?.title === 'string' && metadata.title) || gist;
}
