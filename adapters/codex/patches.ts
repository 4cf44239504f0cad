import type { Action, AgentEventData, Files } from '../../machines/contract/index.js';
import { unifiedDiff } from '../shared/unified-diff.js';
import { readWorkspaceFile } from '../shared/workspace-file.js';
import type { Change } from './frames.js';

/** The text of files, by path. */
type Texts = ReadonlyMap<string, string | undefined>;

/** What a patch would do. An `add` overwrites a file that exists, which only `before` can reveal. */
export function patchAction(changes: Change[], before?: Texts): Action {
  const paths = changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]));
  return { type: 'edit', paths, diff: changes.map((change) => diffOf(change, before)).join('') };
}

/** What a patch that waits for approval would do to the workspace as it is now. */
export function proposedPatch(files: Files, changes: Change[], workspace: string): Action | Promise<Action> {
  const added = changes.filter(({ kind }) => kind.type === 'add');
  if (added.length === 0) return patchAction(changes);
  const reads = added.map(async ({ path }) => [path, await readWorkspaceFile(files, path, workspace)] as const);
  return Promise.all(reads).then((texts) => patchAction(changes, new Map(texts)));
}

/** What one file of an applied patch did. A move deletes one file and creates another. */
export function fileChanges(change: Change): AgentEventData['file.changed'][] {
  const { path, kind } = change;
  const diff = diffOf(change);
  if (kind.move_path) {
    return [
      { path, change: 'deleted' },
      { path: kind.move_path, change: 'created', diff },
    ];
  }
  return [{ path, change: ({ add: 'created', delete: 'deleted', update: 'modified' } as const)[kind.type], diff }];
}

function diffOf({ path, kind, diff }: Change, before?: Texts): string {
  if (kind.type === 'add') return unifiedDiff(path, before?.get(path), diff);
  if (kind.type === 'delete') return unifiedDiff(path, diff, '').replace(`+++ ${path}`, '+++ /dev/null');
  const note = `\n\nMoved to: ${kind.move_path}`;
  return `--- ${path}\n+++ ${kind.move_path ?? path}\n${diff.endsWith(note) ? diff.slice(0, -note.length) : diff}`;
}
