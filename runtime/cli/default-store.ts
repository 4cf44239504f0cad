import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { ReinsError } from '../index.js';

/** The path of the store in the user's state folder, which is created private if it is missing. */
export async function defaultStore(): Promise<string> {
  const chosen = process.env.XDG_STATE_HOME ?? '';
  // The XDG specification has a relative path ignored.
  const folder = join(isAbsolute(chosen) ? chosen : join(homedir(), '.local', 'state'), 'reins');
  await mkdir(folder, { recursive: true, mode: 0o700 }).catch((cause: NodeJS.ErrnoException) => {
    const message = `The state folder ${folder} cannot be created (${cause.code}). Pass --store with another place.`;
    throw new ReinsError('store', message, { cause, retryable: false });
  });
  return join(folder, 'sessions.db');
}
