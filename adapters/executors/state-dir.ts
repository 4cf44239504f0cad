import { isAbsolute, join } from 'node:path';

/** The folder in which Reins keeps a user's state. The XDG specification has a relative path ignored. */
export function stateDirOf({ XDG_STATE_HOME = '' }: NodeJS.ProcessEnv, home: string): string {
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(home, '.local', 'state'), 'reins');
}
