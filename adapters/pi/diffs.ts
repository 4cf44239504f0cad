import type { AgentEventData, Files } from '../../machines/contract/index.js';
import { unifiedDiff } from '../shared/unified-diff.js';
import { readWorkspaceFile } from '../shared/workspace-file.js';
import { Edits, type ToolInput } from './frames.js';

/** What a call does to a file. */
export type FileChange = AgentEventData['file.changed'];

/** The change that a `write` or an `edit` would make. An existing file outside the workspace is not read. */
export async function proposedChange(
  files: Files,
  tool: string,
  path: string,
  input: ToolInput,
  workspace: string,
): Promise<FileChange> {
  const exists = (await files.typeOf(path)) !== undefined;
  const before = exists ? await readWorkspaceFile(files, path, workspace) : undefined;
  const after = tool === 'write' ? input.content : before && applyEdits(before, input.edits);
  const known = typeof after === 'string' && (!exists || before !== undefined);
  // An edit keeps the line ends of the file, whichever it names.
  const shown = tool === 'write' ? before : before && plain(before);
  return { path, change: exists ? 'modified' : 'created', ...(known && { diff: unifiedDiff(path, shown, after) }) };
}

/** Each edit applies to the original text. Where one does not match exactly once, Pi may still find a loose match. */
function applyEdits(original: string, edits: unknown): string | undefined {
  const text = plain(original);
  const spans = (Edits.safeParse(edits).data ?? [])
    .map(({ oldText, newText }) => ({ old: plain(oldText), replacement: plain(newText) }))
    .map((edit) => ({ ...edit, start: text.indexOf(edit.old) }))
    .sort((a, b) => a.start - b.start);
  let result = '';
  let done = 0;
  for (const { old, replacement, start } of spans) {
    if (start < done || start !== text.lastIndexOf(old)) return undefined;
    result += text.slice(done, start) + replacement;
    done = start + old.length;
  }
  return result + text.slice(done);
}

function plain(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}
