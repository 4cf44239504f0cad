import { ReinsError } from '../../../machines/contract/index.js';
import type { CheckpointEntry } from '../../../store/checkpoint-entry.js';
import { type Change, type Repository, treeOf } from './repository.js';

/** A change of the files from one checkpoint to another. */
export interface FilePlan {
  present: string;
  wanted: string;
  /** The paths that it changes. */
  paths: string[];
}

const MOST_NAMED = 20;
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/**
 * Records the present, and plans to take back what some steps have changed. Any other file stays as it is. Unless forced, it
 * refuses if one of theirs was also changed between two of them, or after the last.
 */
export async function planRewind(repository: Repository, steps: CheckpointEntry[], force: boolean): Promise<FilePlan> {
  const present = await repository.checkpoint();
  // Each step's own changes are followed by those from outside.
  const moments = [...steps.flatMap(({ before, after = present }) => (before ? [before, after] : [])), present];
  if (moments.some((moment) => placeOf(moment) !== placeOf(present))) {
    const cause = 'The workspace has moved within its repository since that turn, so its files cannot be rewound';
    throw new ReinsError('history_unavailable', `${cause}. Pass files: false.`);
  }
  const trees = moments.map(treeOf);
  const spans = trees.slice(1).map((tree, index): [string, string] => [trees[index] as string, tree]);
  const [back = [], ...changes] = await repository.compare([[treeOf(present), trees[0] as string], ...spans]);
  const [own, outside] = [0, 1].map((side) => pathsOf(changes.filter((_, index) => index % 2 === side).flat()));
  const wanted = back.filter(({ path }) => own?.has(path));
  // A file that only seems new, because a turn stopped ignoring it, must not be deleted.
  const ignored = new Set((await repository.run('propose', entriesOf(wanted))).slice(1));
  const taken = wanted.filter(({ path }) => !ignored.has(path));
  const { plan, changed } = await planChanges(repository, present, taken);
  const overwritten = [...changed].filter((path) => outside?.has(path));
  if (force || overwritten.length === 0) return plan;
  const cause = `The rewind would overwrite changes that were made outside the session, in ${named(overwritten)}`;
  throw new ReinsError('unsaved_work', `${cause}. Take those back, or pass force: they are then recorded first.`);
}

/** Plans to take back a change that was cut off. `spared` names the files that have since been given other content. */
export async function planUndo(
  repository: Repository,
  { present: before, wanted }: Omit<FilePlan, 'paths'>,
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
  const { plan } = await planChanges(repository, present, taken);
  return { plan, spared: spared.length > 0 ? named(spared) : undefined };
}

/** Carries out a plan. It changes nothing if one of the plan's files has changed since. */
export async function restore(repository: Repository, { present, wanted, paths }: FilePlan): Promise<void> {
  if (paths.length > 0) await repository.run('restore', [`${treeOf(present)} ${treeOf(wanted)}`]);
}

/** Refuses if a file is in the way that no checkpoint has, since git would overwrite one that is ignored. */
async function planChanges(
  repository: Repository,
  present: string,
  changes: Change[],
): Promise<{ plan: FilePlan; changed: Set<string> }> {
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
  return { plan: { present, wanted: tree + placeOf(present), paths: [...changed].map(unquote) }, changed };
}

const placeOf = (checkpoint: string): string => checkpoint.slice(treeOf(checkpoint).length);
const pathsOf = (changes: Change[]): Set<string> => new Set(changes.map(({ path }) => path));
const entriesOf = (changes: Change[]): string[] => changes.map(({ path, to }) => `${to}\t${path}`);

function named(paths: string[]): string {
  const names = paths.slice(0, MOST_NAMED).map((path) => JSON.stringify(unquote(path)));
  return names.join(', ') + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '');
}

function unquote(path: string): string {
  if (!path.startsWith('"')) return path;
  const byteOf = (_: string, octal: string | undefined, letter: string): string =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[letter] ?? letter);
  return Buffer.from(path.slice(1, -1).replace(/\\(?:([0-7]{3})|(.))/g, byteOf), 'latin1').toString();
}
