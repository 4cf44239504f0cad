import { join } from 'node:path';
import { type Files, ReinsError } from '../../machines/contract/index.js';
import type { PiSettings } from './options.js';

/** Refuses a workspace that Pi would change just by starting in it, which no flag prevents. */
export async function refuseMigration(files: Files, { cwd, permissions }: PiSettings): Promise<void> {
  const [old, current] = [join(cwd, '.pi', 'commands'), join(cwd, '.pi', 'prompts')];
  // To Pi, a link that leads nowhere is not there.
  const exists = async (path: string): Promise<boolean> => ((await files.typeOf(path)) ?? 'other') !== 'other';
  if (permissions === 'allow-all' || !(await exists(old)) || (await exists(current))) return;
  const cause = `Pi would rename ${old} to ${current} as it starts, which ${permissions} does not allow`;
  throw new ReinsError('launch_failed', `${cause}. Rename the folder yourself.`);
}
