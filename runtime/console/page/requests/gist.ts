import type { Request } from '../../../index.js';

/** What a request is about: its title, or else its question, command, address or paths. */
export function gistOf(request: Request): string {
  if (request.kind === 'question') return request.title ?? request.questions[0]?.text ?? '';
  const { command, url, paths } = request.action;
  return request.title ?? command ?? url ?? (paths?.join(' ') || request.tool);
}
