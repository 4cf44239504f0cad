import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  type Rect,
  Virtualizer,
} from '@tanstack/virtual-core';
import type { RefObject } from 'preact';
import { useCallback, useLayoutEffect, useReducer, useState } from 'preact/hooks';

const NEAR_END = 40;

type View = Virtualizer<HTMLElement, HTMLElement>;

/** Says which rows are in view. It starts at the end, and stays there as rows grow until the reader scrolls away. */
export function useWindow(scroller: RefObject<HTMLElement | null>, rows: { seq: number }[]): View {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const options: ConstructorParameters<typeof Virtualizer<HTMLElement, HTMLElement>>[0] = {
    count: rows.length,
    getItemKey: useCallback((index: number) => rows[index]?.seq ?? -1, [rows]),
    getScrollElement: () => scroller.current,
    estimateSize: () => 56,
    overscan: 8,
    paddingStart: 12,
    paddingEnd: 12,
    anchorTo: 'end',
    followOnAppend: true,
    scrollEndThreshold: NEAR_END,
    scrollToFn: elementScroll,
    observeElementRect: observeSize,
    observeElementOffset,
    onChange: () => redraw(),
  };
  const [view] = useState(() => new Virtualizer(options));
  // `followOnAppend` misses a row that goes in above a prompt that waits.
  const follows = rows.length > view.options.count && view.isAtEnd();
  view.setOptions(options);
  useLayoutEffect(() => {
    view._willUpdate();
    if (follows) view.scrollToEnd();
  });
  useLayoutEffect(() => {
    view.scrollToEnd();
    return view._didMount();
  }, [view]);
  return view;
}

/** A growing message box or a phone's keyboard shrinks the view, which must not count as scrolling away from the end. */
function observeSize(view: View, report: (size: Rect) => void): ReturnType<typeof observeElementRect> {
  return observeElementRect(view, (size) => {
    const lost = (view.scrollRect?.height ?? 0) - size.height;
    report(size);
    if (lost > 0 && view.isAtEnd(NEAR_END + lost)) view.scrollToEnd();
  });
}
