import { setTimeout as delay } from 'node:timers/promises';

const QUIET_MS = 150;
const MAX_WAITS = 7;

/**
 * Waits for updates that trail a reply: until `count` has stood still for 150 ms, and for about a second at most.
 * Updates name no turn, so the wait is all that keeps them from the next one.
 */
export async function drain(count: () => number): Promise<void> {
  for (let waits = 0, seen = -1; waits < MAX_WAITS && seen !== count(); waits++) {
    seen = count();
    await delay(QUIET_MS);
  }
}
