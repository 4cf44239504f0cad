import type { VNode } from 'preact';
import { spell, UNSEEN } from '../../../cli/invisible-characters.js';

/** Text to decide on: nothing is dropped or reordered, and what could not be seen is spelled out, as `<U+202E>`. */
export function Exact({ text }: { text: string }): VNode {
  return (
    <span class="exact">
      {text.split(UNSEEN).map((piece, index) => (index % 2 === 0 ? piece : <mark key={index}>{spell(piece)}</mark>))}
    </span>
  );
}
