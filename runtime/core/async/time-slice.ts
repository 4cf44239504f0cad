// Long work is done in steps. All such work in the process shares one slice of each pass of the event loop, since two
// hundred callers who each yield by themselves would still all run in the same pass.

const SLICE_MS = 10;
/** Work of no more steps or items than these never waits, so that it takes the same course on a slow machine. */
const FEW = { steps: 3, items: 100 };

const waiting: (() => void)[] = [];
/** When the slice of this pass ends, if it has begun. */
let sliceEnd: number | undefined;

/** Whether work that has more steps should now wait for `nextSlice`. */
export function isSliceOver(): boolean {
  if (sliceEnd === undefined) {
    sliceEnd = performance.now() + SLICE_MS;
    setImmediate(() => {
      sliceEnd = undefined;
    });
  }
  return performance.now() >= sliceEnd;
}

/** Resolves when there is time for a step, after those that asked earlier have taken theirs. */
export function nextSlice(): Promise<void> {
  return new Promise((resolve) => {
    waiting.push(resolve);
    setImmediate(admitOne);
  });
}

/** Promises settle between two immediates, so the step of the caller before is over, and has been counted. */
function admitOne(): void {
  if (isSliceOver()) setImmediate(admitOne);
  else waiting.shift()?.();
}

/** What work awaits before a step, given how many it has taken in a row. */
export function pace(steps: number): Promise<void> | undefined {
  return steps < FEW.steps ? undefined : nextSlice();
}

/** `items.map(change)`, in slices. */
export async function mapInSlices<Item, Result>(
  items: Iterable<Item>,
  change: (item: Item) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    if (results.length >= FEW.items && isSliceOver()) await nextSlice();
    results.push(change(item));
  }
  return results;
}
