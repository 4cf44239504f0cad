import { dirname, join } from 'node:path';
import { type ConversationFiles, type Files, ReinsError } from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { linesBefore } from '../shared/transcript-lines.js';
import { passesThrough } from '../shared/workspace-paths.js';

/** The transcripts in a configuration folder. Claude Code makes none before the first prompt. */
export function transcriptsIn(files: Files, configFolder: string): ConversationFiles {
  const folder = join(configFolder, 'projects');
  return {
    folder,
    // What Claude Code adds in the user's name, such as a tool's result or a summary, has no mode.
    isPrompt: ({ type, permissionMode }) => type === 'user' && permissionMode !== undefined,
    beside: (path) => [path.replace(/\.jsonl$/, '')],
    async find(nativeId) {
      const paths = (await files.list(folder)).map((project) => join(folder, project, `${nativeId}.jsonl`));
      const types = await Promise.all(paths.map((path) => files.typeOf(path)));
      return paths.filter((_, index) => types[index] === 'file').map((path) => ({ path }));
    },
  };
}

/** The file in which Claude Code has saved a conversation. */
export async function findTranscript(
  files: Files,
  configFolder: string,
  nativeId: string,
): Promise<string | undefined> {
  return (await transcriptsIn(files, configFolder).find(nativeId))[0]?.path;
}

/**
 * Copies a conversation under a new id, and returns the copy's path. Claude Code's own `--fork-session` saves nothing
 * until the branch's first prompt, by when the original may have moved on. `before` is the id of a prompt at which the
 * copy stops. Its `--resume-session-at` has the same fault.
 */
export async function copyTranscript(files: Files, path: string, nativeId: string, before?: string): Promise<string> {
  const text = await files.read(path);
  if (text === undefined) throw new ReinsError('resume_failed', `The conversation ${path} cannot be read.`);
  const lines = (before ? linesBefore(text, (line) => line.includes(before), path) : text.split('\n')).flatMap(
    (line) => {
      const entry = parseJsonObject(line);
      return entry ? `${JSON.stringify('sessionId' in entry ? { ...entry, sessionId: nativeId } : entry)}\n` : [];
    },
  );
  const copy = join(dirname(path), `${nativeId}.jsonl`);
  await files.write(copy, lines.join(''));
  return copy;
}

/** Long results go beside the conversation, and a background command's output to a temporary folder, both under its id. */
export function isOutputOf(nativeId: string, path: string): boolean {
  return ['tool-results', 'tasks'].some((folder) => passesThrough(path, nativeId, folder));
}
