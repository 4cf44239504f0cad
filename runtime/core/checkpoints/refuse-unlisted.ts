import { ReinsError } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';

/** Refuses `checkpoints` in a runtime that keeps nothing. */
export function refuseUnlisted({ checkpoints }: { checkpoints?: boolean | undefined }, store: Store): void {
  if (checkpoints && store.retention === 'none')
    throw new ReinsError('unsupported', 'With "store: false" there is nowhere to list "checkpoints". Use a store.');
}
