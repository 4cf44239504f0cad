import { ReinsError } from '../../../machines/contract/index.js';
import { foldersOf, unquote } from '../workspaces/git-quoting.js';
import type { Span } from './checkpoint-log.js';
import { Modes } from './modes.js';
import { type Change, placeOf, type Repository, treeOf } from './repository.js';

/** A change of the files from one checkpoint to another. */
export interface FilePlan {
  present: string;
  wanted: string;
  /** The paths that it changes. */
  paths: string[];
  /** The modes to set, since git makes files and folders anew. */
  settings: string[];
}

/** What to take back. */
interface Reversal {
  present: string;
  /** The checkpoint to go back to. */
  target: string;
  /** What leads there, of the files that go back. */
  changes: Change[];
  /** The paths whose modes go back. */
  paths: Set<string>;
}

const MOST_NAMED = 20;

/**
 * Records the present, and plans to take back what was changed in some spans. Any other file stays as it is. Unless forced, it
 * refuses if one of theirs was also changed between two of them, after the last, or in one that is shared.
 */
export async function planRewind(repository: Repository, since: Span[], force: boolean): Promise<FilePlan> {
  const present = await repository.checkpoint();
  // Each span's own changes are followed by those from outside.
  const moments = [...since.flatMap(({ before, after = present }) => [before, after]), present];
  if (moments.some((moment) => placeOf(moment) !== placeOf(present))) {
    const cause = 'The workspace has moved within its repository since that turn, so its files cannot be rewound';
    throw new ReinsError('history_unavailable', `${cause}. Pass files: false.`);
  }
  const trees = moments.map(treeOf);
  const spans = trees.slice(1).map((tree, index): [string, string] => [trees[index] as string, tree]);
  const [back = [], ...changes] = await repository.compare([[treeOf(present), trees[0] as string], ...spans]);
  const modes = await Modes.at(repository, moments);
  const touched = changes.map((span, index) => [
    ...pathsOf(span),
    ...(modes[index] as Modes).differences(modes[index + 1] as Modes),
  ]);
  const own = new Set(touched.filter((_, index) => index % 2 === 0).flat());
  const outside = new Set(touched.filter((_, index) => index % 2 === 1 || since[index / 2]?.shared).flat());
  const wanted = back.filter(({ path }) => own.has(path));
  // A file that only seems new, because a turn stopped ignoring it, must not be deleted.
  const ignored = new Set((await repository.run('propose', entriesOf(wanted))).slice(1));
  const taken = wanted.filter(({ path }) => !ignored.has(path));
  const { plan, changed } = await planChanges(repository, {
    present,
    target: moments[0] as string,
    changes: taken,
    paths: own,
  });
  const overwritten = [...changed].filter((path) => outside.has(path));
  if (force || overwritten.length === 0) return plan;
  const were = since.some(({ shared }) => shared) ? 'may have been' : 'were';
  const cause = `The rewind would overwrite changes that ${were} made outside the session, in ${named(overwritten)}`;
  throw new ReinsError('unsaved_work', `${cause}. Take those back, or pass force: they are then recorded first.`);
}

/** Plans to take back a change that was cut off. `spared` names the files that have since been given other content. */
export async function planUndo(
  repository: Repository,
  { present: before, wanted }: Pick<FilePlan, 'present' | 'wanted'>,
): Promise<{ plan: FilePlan; spared?: string }> {
  const present = await repository.checkpoint();
  const [meant = [], back = [], ahead = []] = await repository.compare([
    [treeOf(before), treeOf(wanted)],
    [treeOf(present), treeOf(before)],
    [treeOf(present), treeOf(wanted)],
  ]);
  // Git deletes a file before it writes it.
  const foreign = pathsOf(ahead.filter(({ status }) => status !== 'A'));
  const touched = pathsOf(meant);
  const changed = back.filter(({ path }) => touched.has(path));
  const spared = changed.map(({ path }) => path).filter((path) => foreign.has(path));
  const taken = changed.filter(({ path }) => !foreign.has(path));
  const [was, meantToBe] = (await Modes.at(repository, [before, wanted])) as [Modes, Modes];
  const paths = new Set([...withFolders(touched), ...was.differences(meantToBe)].filter((path) => !foreign.has(path)));
  const { plan } = await planChanges(repository, { present, target: before, changes: taken, paths });
  return { plan, spared: spared.length > 0 ? named(spared) : undefined };
}

/** Carries out a plan. It changes nothing if one of the plan's files has changed since. */
export async function restore(repository: Repository, { present, wanted, paths, settings }: FilePlan): Promise<void> {
  if (paths.length > 0) await repository.run('restore', [`${treeOf(present)} ${treeOf(wanted)}`, ...settings]);
}

/** Refuses if a file is in the way that no checkpoint has, since git would overwrite one that is ignored. */
async function planChanges(
  repository: Repository,
  reversal: Reversal,
): Promise<{ plan: FilePlan; changed: Set<string> }> {
  const { present, changes } = reversal;
  const [tree = '', ...lines] = await repository.run('prepare', entriesOf(changes));
  const [all = []] = await repository.compare([[treeOf(present), tree]]);
  const listed = (kind: string): string[] => lines.flatMap((line) => (line[0] === kind ? line.slice(2) : []));
  const [changed, absent] = [pathsOf(all), new Set(listed('D'))];
  const inTheWay = [
    ...listed('K').filter((path) => !changed.has(path)),
    ...all.flatMap(({ path, status }) => (status === 'A' && !absent.has(path) ? path : [])),
  ];
  if (inTheWay.length > 0) {
    const cause = `The rewind would overwrite ignored files, which no checkpoint has: ${named(inTheWay)}`;
    throw new ReinsError('unsaved_work', `${cause}. Move them away first.`);
  }
  const { object, settings, altered } = await planModes(repository, reversal, tree, changed);
  for (const path of altered) changed.add(path);
  const wanted = [tree, object, placeOf(present)].join('\n');
  return { plan: { present, wanted, paths: [...changed].map(unquote), settings }, changed };
}

/** The modes of a tree whose `changed` files git is to write. Those that are `altered` exist now, with another mode. */
async function planModes(
  repository: Repository,
  { present, target, paths }: Reversal,
  tree: string,
  changed: Set<string>,
): Promise<{ object: string; settings: string[]; altered: string[] }> {
  const [now, then] = (await Modes.at(repository, [present, target])) as [Modes, Modes];
  const has = await repository.entries(treeOf(present));
  const had = await repository.entries(treeOf(target));
  const willHave = await repository.entries(tree);
  const written = withFolders(changed);
  // A folder that stays for someone else's files keeps its mode. One with only ignored files is in no tree.
  const goesBack = (path: string): boolean =>
    willHave.has(path)
      ? willHave.get(path) === had.get(path) && (paths.has(path) || !(has.has(path) || now.isUnusual(path)))
      : changed.has(path);
  const modes = now.taking([...paths, ...written].filter(goesBack), then);
  const altered = modes.differences(now).filter((path) => has.has(path));
  // The workspace itself, and the folders above it, are not recorded.
  const inside = [...new Set([...written, ...altered])].filter(
    (path) => unquote(path).length > placeOf(present).length,
  );
  const [object = ''] = await repository.run('write', modes.lines);
  return { object, settings: modes.settings(inside, willHave), altered };
}

const withFolders = (paths: Set<string>): string[] => [
  ...new Set([...paths].flatMap((path) => [path, ...foldersOf(path)])),
];
const pathsOf = (changes: Change[]): Set<string> => new Set(changes.map(({ path }) => path));
const entriesOf = (changes: Change[]): string[] => changes.map(({ path, to }) => `${to}\t${path}`);

function named(paths: string[]): string {
  const names = paths.slice(0, MOST_NAMED).map((path) => JSON.stringify(unquote(path)));
  return names.join(', ') + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '');
}
