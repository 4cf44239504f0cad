import type { AgentEventData, Files } from '../../machines/contract/index.js';
import { unifiedDiff } from '../shared/unified-diff.js';
import { readWorkspaceFile } from '../shared/workspace-file.js';
import { EditResult, type ToolInput } from './frames.js';

/** The diff that a Write or an Edit would make. An existing file outside the workspace is not read, and has none. */
export async function proposedDiff(
  files: Files,
  path: string,
  input: ToolInput,
  workspace: string,
): Promise<string | undefined> {
  const exists = (await files.typeOf(path)) !== undefined;
  const before = exists ? await readWorkspaceFile(files, path, workspace) : '';
  if (before === undefined) return undefined;
  const { content, old_string, new_string, replace_all } = input;
  if (typeof old_string !== 'string' || typeof new_string !== 'string') {
    return typeof content === 'string' ? unifiedDiff(path, exists ? before : undefined, content) : undefined;
  }
  const after = replace(before, old_string, new_string, replace_all === true);
  return after === undefined ? undefined : unifiedDiff(path, exists ? before : undefined, after);
}

/** The change that an edit tool reports, unless it made none. */
export function reportedChange(path: string, report: unknown): AgentEventData['file.changed'] | undefined {
  const result = EditResult.safeParse(report).data;
  if (!result) return { path, change: 'modified' };
  if (result.staged) return undefined;
  const { oldString, newString = '', replaceAll = false } = result;
  const original = result.originalFile ?? result.original_file;
  const created = result.type === 'create' || (oldString === '' && !original);
  const after =
    oldString === undefined
      ? (result.content ?? result.updated_file)
      : replace(original ?? '', oldString, newString, replaceAll);
  const known = after !== undefined && (created || original !== undefined);
  return {
    path,
    change: created ? 'created' : 'modified',
    ...(known && { diff: unifiedDiff(path, created ? undefined : original, after) }),
  };
}

function replace(text: string, old: string, replacement: string, all: boolean): string | undefined {
  if (text.includes('\r\n')) {
    // Claude Code edits with plain line ends, and then gives the file its own back.
    const plain = (part: string): string => part.replace(/\r+\n/g, '\n');
    return replace(plain(text), plain(old), plain(replacement), all)?.replaceAll('\n', '\r\n');
  }
  if (!text.includes(old)) return undefined;
  // Deleting a line's text takes its line end along.
  const target = replacement === '' && !old.endsWith('\n') && text.includes(`${old}\n`) ? `${old}\n` : old;
  return all ? text.replaceAll(target, () => replacement) : text.replace(target, () => replacement);
}
