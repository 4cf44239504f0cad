import type { RefObject } from 'preact';
import { useLayoutEffect } from 'preact/hooks';

/** By step of the history, which has the number as its state. */
const offsets = new Map<number, number>();

/** Has Back and Forward return to where a page was scrolled. The browser does that only for the document itself. */
export function useKeptScroll(scroller: RefObject<HTMLElement | null>, page: string): void {
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !page) return;
    if (typeof history.state !== 'number') history.replaceState(Math.random(), '');
    const step: number = history.state;
    element.scrollTop = offsets.get(step) ?? 0;
    const keep = (): void => void offsets.set(step, element.scrollTop);
    element.addEventListener('scroll', keep);
    return () => element.removeEventListener('scroll', keep);
  }, [scroller, page]);
}
