import type { VNode } from 'preact';

/** Whatever a browser would reorder by or draw as nothing. Newline and tab are left. */
const UNSEEN = /([^\P{Cc}\n\t]|[\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

/** Text to decide on: nothing is dropped or reordered, and what could not be seen is spelled out, as `<U+202E>`. */
export function Exact({ text }: { text: string }): VNode {
  return (
    <span class="exact">
      {text.split(UNSEEN).map((piece, index) => (index % 2 === 0 ? piece : <mark key={index}>{spell(piece)}</mark>))}
    </span>
  );
}

function spell(character: string): string {
  return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
}
