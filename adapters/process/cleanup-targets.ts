import type { Leader } from './process-tree.js';

/** Something for the reaper to clear away if the host dies. */
export type CleanupTarget = { leader: Leader } | { folder: string };

/** A watchdog keeps each target in a variable, whose name starts with this. */
export const TARGET_PREFIX = 'TARGET_';

/** A target as the value of its variable. */
export function encodeTarget(target: CleanupTarget): string {
  return Buffer.from(JSON.stringify(target)).toString('base64url');
}

/** The targets that a watchdog hands to its reaper. */
export function targetsIn(env: NodeJS.ProcessEnv): CleanupTarget[] {
  return Object.entries(env)
    .filter(([name]) => name.startsWith(TARGET_PREFIX))
    .map(([, value = '']) => JSON.parse(Buffer.from(value, 'base64url').toString()));
}
