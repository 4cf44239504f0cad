import type { RefObject } from 'preact';
import { useLayoutEffect } from 'preact/hooks';

/** Longer than it takes a person to notice a change and hold back a click. */
const HOLD_MS = 800;
/** A shift of less cannot put another button under the pointer. */
const SLACK_PX = 8;

/**
 * Marks a card with `data-moved` while it has just appeared or been moved, so that a click meant for what was there
 * before goes nowhere. Scrolling is the person's own doing, and does not count. Nor are keys held back: they go to the
 * control with the focus, wherever that is.
 */
export function useMoveGuard(card: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const element = card.current;
    if (!element) return;
    const topOf = (): number => element.getBoundingClientRect().top;
    let top = 0;
    let timer: number | undefined;
    const settle = (): void => {
      top = topOf();
    };
    const hold = (): void => {
      settle();
      element.toggleAttribute('data-moved', true);
      clearTimeout(timer);
      timer = window.setTimeout(() => element.removeAttribute('data-moved'), HOLD_MS);
    };
    // It is told of a change before the browser handles another click, or reports a scroll that the change has caused.
    const changes = new MutationObserver(() => Math.abs(topOf() - top) > SLACK_PX && hold());
    changes.observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
    const gone = new AbortController();
    document.addEventListener('scroll', settle, { capture: true, signal: gone.signal });
    addEventListener('resize', settle, { signal: gone.signal });
    hold();
    return () => {
      changes.disconnect();
      gone.abort();
      clearTimeout(timer);
    };
  }, [card]);
}
