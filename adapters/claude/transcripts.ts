import { existsSync } from 'node:fs';
import { readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parseJsonObject } from '../json-lines.js';

/** The file in which Claude Code has saved a conversation. It makes none before the first prompt. */
export async function findTranscript(configFolder: string, nativeId: string): Promise<string | undefined> {
  const projects = join(configFolder, 'projects');
  const folders = await readdir(projects).catch(() => []);
  return folders.map((folder) => join(projects, folder, `${nativeId}.jsonl`)).find((path) => existsSync(path));
}

/**
 * Copies a conversation under a new id, and returns the copy's path. Claude Code's own `--fork-session` saves nothing
 * until the branch's first prompt, by when the original may have moved on.
 */
export async function copyTranscript(path: string, nativeId: string): Promise<string> {
  const lines = (await readFile(path, 'utf8')).split('\n').flatMap((line) => {
    const entry = parseJsonObject(line);
    return entry ? `${JSON.stringify('sessionId' in entry ? { ...entry, sessionId: nativeId } : entry)}\n` : [];
  });
  const copy = join(dirname(path), `${nativeId}.jsonl`);
  await writeFile(copy, lines.join(''), { flag: 'wx', mode: 0o600 });
  return copy;
}
