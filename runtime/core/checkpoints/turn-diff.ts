import { relative, resolve } from 'node:path';
import { ReinsError } from '../../../machines/contract/index.js';
import { noSuchSession } from '../../../store/errors.js';
import { unpackOptions } from '../options/stored-options.js';
import { deniedReads, partsOf, withoutDeniedChanges } from '../rules/denied-changes.js';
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
  const log = new CheckpointLog(await store.checkpoints(id));
  const step = log.find(turnId);
  if (!step) return '';
  const spans = log.spansOf(step);
  const before = spans[0]?.before;
  if (!before) throw new ReinsError('history_unavailable', `The files were not recorded before turn "${turnId}".`);
  const options = await unpackOptions(id, stored.options, sealer);
  return withRepository({ id, options }, services, undefined, async (repository) => {
    const { machine, folder } = repository;
    const inFolder = (args: string[], first: string[] = []): Promise<string> =>
      git(machine, folder, args, ['workspace', 'The diff could not be made'], [...NO_SETTINGS, ...first]);
    // The host of a turn that has no end may have died in it.
    const end = spans.at(-1)?.after ?? (await repository.checkpoint('look'));
    const trees = spans.flatMap(({ before, after = end }) => [before, after]).map(treeOf);
    for (const tree of new Set(trees))
      await inFolder(['cat-file', '-e', tree]).catch(() => Promise.reject(repository.missing()));
    const workspace = await repository.workspace();
    const top = resolve(workspace, relative(`/${placeOf(before)}`, '/'));
    const patch = await ownPatch(trees, (from, to) => patchBetween(machine, inFolder, [from, to]));
    return withoutDeniedChanges(patch, top, await deniedReads(machine, options, workspace));
  });
}

/** The patch across some spans, less the files that changed only between them. `trees` has the start and end of each. */
async function ownPatch(trees: string[], compare: (from: string, to: string) => Promise<string>): Promise<string> {
  const headerOf = (part: string): string => part.slice(0, part.indexOf('\n'));
  const headersOfSide = async (side: number): Promise<Set<string>> => {
    const patches: string[] = [];
    for (let at = side; at + 1 < trees.length; at += 2) {
      const [from, to] = trees.slice(at) as [string, string];
      if (from !== to) patches.push(await compare(from, to));
    }
    return new Set(patches.flatMap(partsOf).map(headerOf));
  };
  const whole = await compare(trees[0] as string, trees.at(-1) as string);
  const outside = await headersOfSide(1);
  if (outside.size === 0) return whole;
  const own = await headersOfSide(0);
  return partsOf(whole)
    .filter((part) => own.has(headerOf(part)) || !outside.has(headerOf(part)))
    .join('');
}
