import { ReinsError } from '../../machines/contract/index.js';

/** The lines of a saved conversation before the first that has a turn's mark. Without one, a branch would keep the later turns. */
export function linesBefore(text: string, isMarked: (line: string) => boolean, path: string): string[] {
  const lines = text.split('\n');
  const end = lines.findIndex(isMarked);
  if (end >= 0) return lines.slice(0, end);
  throw new ReinsError('resume_failed', `The agent has not saved that turn in ${path}. Choose another turn.`);
}
