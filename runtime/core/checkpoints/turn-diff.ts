import { relative, resolve } from 'node:path';
import { ReinsError } from '../../../machines/contract/index.js';
import { noSuchSession } from '../../../store/errors.js';
import { unpackOptions } from '../options/stored-options.js';
import { withoutDeniedChanges } from '../rules/denied-changes.js';
import type { Services } from '../session/services.js';
import { patchBetween } from '../workspaces/diff.js';
import { git } from '../workspaces/git.js';
import { CheckpointLog } from './checkpoint-log.js';
import { placeOf, treeOf, withRepository } from './repository.js';

const NO_SETTINGS = ['GIT_CONFIG_GLOBAL=/dev/null', 'GIT_CONFIG_NOSYSTEM=1'];

/** The patch of a turn that has ended. Any runtime on the store can make it, if it reaches the checkpoints. */
export async function diffTurn(services: Services, id: string, turnId: string): Promise<string> {
  const { store, sealer } = services;
  const stored = await store.session(id);
  if (!stored && store.retention !== 'none') throw noSuchSession(id);
  if (stored?.options.plain.checkpoints === undefined)
    throw new ReinsError('unsupported', `Session "${id}" runs without "checkpoints", so its turns have no diff.`);
  const step = new CheckpointLog(await store.checkpoints(id)).find(turnId);
  if (!step) return '';
  const { before, after } = step;
  if (!before) throw new ReinsError('history_unavailable', `The files were not recorded before turn "${turnId}".`);
  const options = await unpackOptions(id, stored.options, sealer);
  return withRepository({ id, options }, services, undefined, async (repository) => {
    const { machine, folder } = repository;
    const inFolder = (args: string[], first: string[] = []): Promise<string> =>
      git(machine, folder, args, ['workspace', 'The diff could not be made'], [...NO_SETTINGS, ...first]);
    // The host of a turn that has no end may have died in it.
    const trees = [treeOf(before), treeOf(after ?? (await repository.checkpoint('look')))] as const;
    for (const tree of trees)
      await inFolder(['cat-file', '-e', tree]).catch(() => Promise.reject(repository.missing()));
    const workspace = await repository.workspace();
    const top = resolve(workspace, relative(`/${placeOf(before)}`, '/'));
    return withoutDeniedChanges(await patchBetween(machine, inFolder, trees), machine, options, { top, workspace });
  });
}
