import { dirname, join } from 'node:path';
import { type Files, ReinsError } from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { passesThrough } from '../shared/workspace-paths.js';

/** The file in which Claude Code has saved a conversation. It makes none before the first prompt. */
export async function findTranscript(
  files: Files,
  configFolder: string,
  nativeId: string,
): Promise<string | undefined> {
  const projects = join(configFolder, 'projects');
  const paths = (await files.list(projects)).map((folder) => join(projects, folder, `${nativeId}.jsonl`));
  const types = await Promise.all(paths.map((path) => files.typeOf(path)));
  return paths[types.indexOf('file')];
}

/**
 * Copies a conversation under a new id, and returns the copy's path. Claude Code's own `--fork-session` saves nothing
 * until the branch's first prompt, by when the original may have moved on.
 */
export async function copyTranscript(files: Files, path: string, nativeId: string): Promise<string> {
  const text = await files.read(path);
  if (text === undefined) throw new ReinsError('resume_failed', `The conversation ${path} cannot be read.`);
  const lines = text.split('\n').flatMap((line) => {
    const entry = parseJsonObject(line);
    return entry ? `${JSON.stringify('sessionId' in entry ? { ...entry, sessionId: nativeId } : entry)}\n` : [];
  });
  const copy = join(dirname(path), `${nativeId}.jsonl`);
  await files.write(copy, lines.join(''));
  return copy;
}

/** Long results go beside the conversation, and a background command's output to a temporary folder, both under its id. */
export function isOutputOf(nativeId: string, path: string): boolean {
  return ['tool-results', 'tasks'].some((folder) => passesThrough(path, nativeId, folder));
}
