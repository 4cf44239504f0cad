import type { Action } from '../../machines/requests.js';
import type { ToolInput } from './frames.js';
import { findPath, type Place, resolvePath } from './paths.js';

/** What a call of one of Pi's own tools would do. Any other is a `tool`, which only `allow-all` runs unasked. */
export function describeAction(tool: string, { command, path }: ToolInput, place: Place): Action {
  switch (tool) {
    case 'bash':
    case 'powershell':
      return typeof command === 'string' ? { type: 'command', command } : { type: 'tool' };
    case 'read':
      return { type: 'read', paths: locate(findPath, path, place) };
    case 'grep':
    case 'find':
    case 'ls':
      return { type: 'read', paths: locate(findPath, path || '.', place) };
    case 'edit':
      return { type: 'edit', paths: locate(findPath, path, place) };
    case 'write':
      return { type: 'edit', paths: locate(resolvePath, path, place) };
    default:
      return { type: 'tool' };
  }
}

/** A path that cannot be resolved is left out, and the action then counts as outside the workspace. */
function locate(resolver: typeof resolvePath, path: unknown, place: Place): string[] {
  try {
    return typeof path === 'string' ? [resolver(path, place)] : [];
  } catch {
    return [];
  }
}
