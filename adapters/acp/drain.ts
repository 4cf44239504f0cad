import { setTimeout as delay } from 'node:timers/promises';

const QUIET_MS = 150;
const MAX_WAITS = 7;

/**
 * Waits for updates that trail a reply: until `count` has stood still for 150 ms, and for about a second at most.
 * Gives whether it has stood still.
 */
export async function drain(count: () => number): Promise<boolean> {
  for (let waits = 0; waits < MAX_WAITS; waits++) {
    const seen = count();
    await delay(QUIET_MS);
    if (seen === count()) return true;
  }
  return false;
}
