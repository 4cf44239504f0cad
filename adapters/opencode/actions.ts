import { resolve } from 'node:path';
import type { AgentEventData } from '../../machines/events.js';
import type { Action } from '../../machines/requests.js';
import type { Permission, ToolInput } from './frames.js';

/** What a tool call would do. A tool that we do not know is a `tool`, which no mode but `allow-all` runs unasked. */
export function describeCall(tool: string, { command, workdir, path, url }: ToolInput, cwd: string): Action {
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
    case 'patch':
      return { type: 'edit', paths: expand(path, cwd) };
    case 'webfetch':
      return { type: 'network', ...(typeof url === 'string' && { url }) };
    case 'websearch':
      return { type: 'network' };
    default:
      return { type: 'tool' };
  }
}

/** The action of a request to edit, which names every file of a patch and has their diffs. */
export function describeEdit({ resources, metadata }: Permission, cwd: string): Action {
  const diff = metadata?.files?.map(({ patch }) => patch).join('');
  return { type: 'edit', paths: resources.map((resource) => resolve(cwd, resource)), ...(diff && { diff }) };
}

/** What a request to edit has changed once its tool succeeds. A moved file has no diff under its old name. */
export function changesOf({ resources, metadata }: Permission, cwd: string): AgentEventData['file.changed'][] {
  const files = metadata?.files;
  return resources.map((resource) => {
    const path = resolve(cwd, resource);
    const file = files?.find((candidate) => candidate.file === resource);
    if (!file) return { path, change: files ? 'deleted' : 'modified' };
    const change = file.status === 'added' ? 'created' : file.status === 'deleted' ? 'deleted' : 'modified';
    return { path, change, diff: file.patch };
  });
}

/** A path in the home folder keeps its `~`, and so counts as outside the workspace. */
function expand(path: unknown, cwd: string): string[] {
  if (typeof path !== 'string') return [];
  return [/^~(\/|$)/.test(path) ? path : resolve(cwd, path)];
}
