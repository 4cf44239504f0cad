import type { AgentEventData } from '../../machines/events.js';
import type { Action } from '../../machines/requests.js';
import { unifiedDiff } from '../unified-diff.js';
import type { Change } from './frames.js';

/** What a patch would do. An `add` overwrites a file that exists, which only `textOf` can reveal. */
export function patchAction(changes: Change[], textOf?: (path: string) => string | undefined): Action {
  const paths = changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]));
  return { type: 'edit', paths, diff: changes.map((change) => diffOf(change, textOf)).join('') };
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

function diffOf({ path, kind, diff }: Change, textOf?: (path: string) => string | undefined): string {
  if (kind.type === 'add') return unifiedDiff(path, textOf?.(path), diff);
  if (kind.type === 'delete') return unifiedDiff(path, diff, '').replace(`+++ ${path}`, '+++ /dev/null');
  const note = `\n\nMoved to: ${kind.move_path}`;
  return `--- ${path}\n+++ ${kind.move_path ?? path}\n${diff.endsWith(note) ? diff.slice(0, -note.length) : diff}`;
}
