import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { type Files, ReinsError } from '../../../machines/contract/index.js';
import type { ResolvedOptions } from '../options/session-config.js';

type HomeOptions = Pick<ResolvedOptions, 'env' | 'place' | 'copyLogin' | 'executor' | 'seed'>;

/**
 * The home that the caller has chosen in `env.HOME`. The user's own, on either machine and under any name, is no
 * choice: `{ ...process.env }` passes it on. Refuses a choice that cannot be honoured.
 */
export async function chosenHome(machine: Executor, options: HomeOptions): Promise<string | undefined> {
  const { env, place, copyLogin } = options;
  const { HOME: given } = env;
  const isUsers =
    !given ||
    given === place?.usersHome ||
    (await isSame(localFiles, given, homedir())) ||
    (await isSame(machine.files, given, machine.home));
  if (isUsers) {
    if (place && !place.home && needsOwnHome(options)) refuse('this session needs an env.HOME other than your own');
    return undefined;
  }
  if (place?.home) refuse(`env.HOME cannot change, as this session's home is ${place.home}. Start a new session`);
  if (copyLogin) refuse('"copyLogin" would replace any login in env.HOME. Leave out one of them');
  return resolve(given);
}

/** Whether a session cannot run in its user's or its stored agent's home. */
export function needsOwnHome({ executor, seed, copyLogin }: HomeOptions): boolean {
  return executor?.type === 'sandbox' || seed !== undefined || Boolean(copyLogin);
}

/** A path of the other machine may be out of this one's reach. */
async function isSame(files: Files, ...paths: [string, string]): Promise<boolean> {
  const [a, b] = await Promise.all(paths.map((path) => files.realPath(resolve(path)).catch(() => resolve(path))));
  return a === b;
}

function refuse(reason: string): never {
  throw new ReinsError('invalid_options', `Invalid session options: ${reason}.`);
}
