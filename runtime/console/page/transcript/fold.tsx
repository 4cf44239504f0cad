import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';

/** The rows that a reader has opened or closed, by seq. A row that scrolls out of view loses its own state. */
export const Toggled = createContext(new Set<number>());

interface Props {
  seq: number;
  summary: ComponentChildren;
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** A row whose body is rendered only while it is open. */
export function Fold({ seq, summary, startsOpen = false, children }: Props): VNode {
  const toggled = useContext(Toggled);
  const [isOpen, setOpen] = useState(toggled.has(seq) !== startsOpen);
  const note = (open: boolean): void => {
    if (open === startsOpen) toggled.delete(seq);
    else toggled.add(seq);
    setOpen(open);
  };
  return (
    <details class="fold" open={isOpen} onToggle={(event) => note(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div class="body">{children}</div>}
    </details>
  );
}
