import { styleOfDiff } from './asking/ask-approval.js';
import type { Screen } from './screen.js';
import { exactText } from './terminal-text.js';

/** Prints a patch: in colour and escaped on a terminal, and otherwise exactly. */
export function printPatch(screen: Screen, diff: string): void {
  if (diff === '') screen.note('Nothing has changed.');
  // A patch with one character dropped would not apply, or would apply wrongly.
  else if (!screen.isLive) process.stdout.write(diff);
  else for (const line of exactText(diff).replace(/\n$/, '').split('\n')) screen.print([line, styleOfDiff(line)]);
}
