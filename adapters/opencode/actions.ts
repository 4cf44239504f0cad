import { resolve } from 'node:path';
import type { Action, AgentEventData } from '../../machines/contract/index.js';
import type { Permission, ToolInput } from './frames.js';

/** What a tool call would do. A tool that we do not know is a `tool`, which no mode but `allow-all` runs unasked. */
export function describeCall(tool: string, input: ToolInput, cwd: string): Action {
  const { command, workdir, path, url, patchText } = input;
  switch (tool) {
    case 'shell':
      if (typeof command !== 'string') return { type: 'tool' };
      // The folder is part of what a grant for the session covers.
      return { type: 'command', command, ...(workdir !== undefined && { paths: expand(workdir, cwd) }) };
    case 'read':
    case 'glob':
    case 'grep':
      return { type: 'read', paths: expand(path ?? '.', cwd) };
    case 'write':
    case 'edit':
      return { type: 'edit', paths: expand(path, cwd) };
    case 'patch':
      return { type: 'edit', paths: [...new Set(pathsOfPatch(patchText).flatMap((each) => expand(each, cwd)))] };
    case 'webfetch':
      return { type: 'network', ...(typeof url === 'string' && { url }) };
    case 'websearch':
      return { type: 'network' };
    default:
      return { type: 'tool' };
  }
}

/** What a request to edit has changed once its tool succeeds. A moved file's old name comes first, with no diff. */
export function changesOf({ resources, metadata }: Permission, cwd: string): AgentEventData['file.changed'][] {
  const files = metadata?.files;
  const diffOf = (resource?: string) => files?.find(({ file }) => file === resource);
  return resources.map((resource, index) => {
    const path = resolve(cwd, resource);
    const file = diffOf(resource);
    if (!file) return { path, change: files ? 'deleted' : 'modified' };
    const movedHere = index > 0 && !diffOf(resources[index - 1]);
    const change =
      file.status === 'added' || movedHere ? 'created' : file.status === 'deleted' ? 'deleted' : 'modified';
    return { path, change, diff: file.patch };
  });
}

/** Every line that opencode could take for a header counts, even one that is only a hunk's context. */
function pathsOfPatch(text: unknown): string[] {
  const header = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$/s;
  return String(text)
    .split('\n')
    .flatMap((line) => header.exec(line.trim())?.[1]?.trim() ?? []);
}

/** A path in the home folder keeps its `~`, and so counts as outside the workspace. */
function expand(path: unknown, cwd: string): string[] {
  if (typeof path !== 'string') return [];
  return [/^~(\/|$)/.test(path) ? path : resolve(cwd, path)];
}
