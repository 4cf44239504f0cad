import type { Files } from '../../../machines/contract/index.js';
import type { Item } from './leftovers.js';

/** The most that one read of a file takes. */
export const MAX_SLICE_BYTES = 1 << 20;

/** The size of a file on any machine: 0 if it is gone, and undefined if it cannot be read. Only what follows `lastSize` is read. */
export async function sizeOfFile(
  files: Files,
  path: string,
  lastSize = 0,
  sliceBytes = MAX_SLICE_BYTES,
): Promise<number | undefined> {
  for (let size = Math.max(0, lastSize - 1); ; size += sliceBytes) {
    const slice = await files.readBytes(path, size, sliceBytes);
    if (!slice) return (await files.typeOf(path)) ? undefined : 0;
    if (size + slice.length < lastSize) return sizeOfFile(files, path, 0, sliceBytes);
    if (slice.length < sliceBytes) return size + slice.length;
  }
}

/** Whether an item is known to hold nobody else's work: it is as its session left it, or gone. */
export async function isUntouched(
  { size }: Item,
  sizeNow: (lastSize: number) => Promise<number | undefined>,
): Promise<boolean> {
  if (size === undefined) return false;
  const now = await sizeNow(size);
  return now === size || now === 0;
}
