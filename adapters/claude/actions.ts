import { isAbsolute, join, resolve } from 'node:path';
import type { Action } from '../../machines/contract/index.js';
import type { ToolInput } from './frames.js';

/** What Claude Code resolves a path against. */
export interface PathBase {
  /** Its current folder, which an approved `cd` moves. */
  cwd: string;
  home: string;
}

/** What a tool call would do. A tool that we do not know is a `tool`, which no mode but `allow-all` runs unasked. */
export function describeAction(tool: string, input: ToolInput, base: PathBase): Action {
  const { command, url, file_path, notebook_path, path, pattern } = input;
  switch (tool) {
    case 'Bash':
      return typeof command === 'string' ? { type: 'command', command } : { type: 'tool' };
    case 'Read':
      return { type: 'read', paths: expand(file_path, base) };
    case 'Grep':
      return { type: 'read', paths: expand(path ?? '', base) };
    case 'Glob':
      return { type: 'read', paths: expand(globRoot(pattern) ?? path ?? '', base) };
    case 'Write':
    case 'Edit':
      return { type: 'edit', paths: expand(file_path, base) };
    case 'NotebookEdit':
      return { type: 'edit', paths: expand(notebook_path, base) };
    case 'WebFetch':
      return { type: 'network', ...(typeof url === 'string' && { url }) };
    case 'WebSearch':
      return { type: 'network' };
    default:
      return { type: 'tool' };
  }
}

/** Reads a path as Claude Code does. It may compose accents, which can name another file, so both forms count. */
function expand(path: unknown, { cwd, home }: PathBase): string[] {
  if (typeof path !== 'string') return [];
  const trimmed = path.trim();
  const absolute = /^~(\/|$)/.test(trimmed) ? join(home, trimmed.slice(1)) : resolve(cwd, trimmed);
  return [...new Set([absolute, absolute.normalize('NFC')])];
}

/** An absolute pattern is searched from its last fixed folder, whatever the call's `path` says. */
function globRoot(pattern: unknown): string | undefined {
  if (typeof pattern !== 'string' || !(isAbsolute(pattern.trim()) || pattern.trim().startsWith('~/'))) return undefined;
  const wildcard = pattern.search(/[*?[{]/);
  return pattern.slice(0, pattern.lastIndexOf('/', wildcard < 0 ? undefined : wildcard) + 1);
}
