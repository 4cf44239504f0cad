import { sep } from 'node:path';
import type { Action, Request } from '../../index.js';
import { summary } from '../terminal-text.js';

/** A tool call in one line, such as `Bash npm test`. It may be cut short, so it is never what a person approves. */
export function describeCall(tool: string, action: Action | undefined, workspace: string): string {
  const paths = action?.paths?.map((path) => shortPath(path, workspace)).join(', ');
  return summary(`${tool} ${action?.command ?? action?.url ?? paths ?? ''}`);
}

/** What a request asks, in one line. */
export function describeRequest(request: Request, workspace: string): string {
  if (request.title !== undefined) return summary(request.title);
  if (request.kind === 'approval') return describeCall(request.tool, request.action, workspace);
  return summary(request.questions.map(({ text }) => text).join(' '));
}

/** A path from the workspace if it starts there, and otherwise as it is. */
export function shortPath(path: string, workspace: string): string {
  if (path === workspace) return '.';
  return path.startsWith(workspace + sep) ? path.slice(workspace.length + 1) : path;
}
