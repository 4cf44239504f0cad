import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import {
  type AgentHost,
  type Conversation,
  type ConversationFiles,
  type Files,
  ReinsError,
} from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { linesBefore } from '../shared/transcript-lines.js';
import type { State } from './frames.js';

/** Left to itself, a resumed conversation runs as its last turn did, whose model may have been that turn's alone. */
export const ResumeState = z.object({
  sessionDir: z.string(),
  provider: z.string(),
  id: z.string(),
  thinking: z.string(),
});

/** A workspace, and the folder in which Pi looks for its conversations. */
interface Place {
  cwd: string;
  sessionDir: string;
}

/** A conversation that Pi has saved. */
interface SavedConversation {
  file: string;
  /** Refuses a started Pi that has no history from it, as when the file is empty or is another workspace's. */
  check(state: State): void;
}

/** The conversations in Pi's folder. One whose workspace has moved is still in the folder of the old one. */
export function conversationsIn(files: Files, sessionDir: string): ConversationFiles {
  const within = async (folder: string, nativeId: string): Promise<{ path: string }[]> =>
    (await filesOf(files, folder, nativeId)).map((name) => ({ path: join(folder, name) }));
  return {
    folder: sessionDir,
    isPrompt: ({ message }) => (message as { role?: unknown } | undefined)?.role === 'user',
    async find(nativeId) {
      const own = await within(sessionDir, nativeId);
      if (own.length > 0) return own;
      const folders = await workspaceFolders(files, sessionDir);
      return (await Promise.all(folders.map((folder) => within(folder, nativeId)))).flat();
    },
  };
}

/** Refuses a conversation that has no file, as Pi would create one under its id and say nothing. */
export async function findConversation(
  files: Files,
  resume: Conversation,
  { sessionDir, cwd }: Place,
  fork: boolean,
): Promise<SavedConversation> {
  await followMove(files, resume, { sessionDir, cwd });
  const own = await filesOf(files, sessionDir, resume.nativeId);
  const newest = own.sort().at(-1);
  if (newest === undefined) throw conversationLost(resume, sessionDir);
  return {
    file: join(sessionDir, newest),
    check({ sessionFile = '', messageCount }) {
      if (messageCount === 0 || !(fork || own.includes(basename(sessionFile))))
        throw conversationLost(resume, sessionDir);
    },
  };
}

/**
 * The file for Pi to fork: a conversation's own, or a copy that ends with the entry in `before`. Pi's `fork` command cuts
 * too, but chooses the new id itself and loads every extension again.
 */
export async function partOf(file: string, { files, before, tempDir }: AgentHost): Promise<string> {
  if (before === undefined) return file;
  const text = (await files.read(file)) ?? '';
  const { length } = linesBefore(text, (line) => parseJsonObject(line)?.id === before, file);
  const part = join(await tempDir(), basename(file));
  await files.write(part, `${text.split('\n', length + 1).join('\n')}\n`);
  return part;
}

async function filesOf(files: Files, folder: string, nativeId: string): Promise<string[]> {
  return (await files.list(folder)).filter((name) => name.slice(name.indexOf('_')) === `_${nativeId}.jsonl`);
}

/** By default Pi has a folder for each workspace. Otherwise it has just the one. */
async function workspaceFolders(files: Files, sessionDir: string): Promise<string[]> {
  const parent = dirname(sessionDir);
  if (!/^--.*--$/.test(basename(sessionDir))) return [sessionDir];
  return (await files.list(parent)).map((name) => join(parent, name));
}

/**
 * Pi opens only a conversation whose first line names its working folder, and by default keeps each workspace's in a
 * folder of their own. The original goes last, so a move that is cut short is made again.
 */
async function followMove(files: Files, { nativeId, state }: Conversation, { sessionDir, cwd }: Place): Promise<void> {
  const savedIn = ResumeState.safeParse(state).data?.sessionDir;
  if (savedIn === undefined) return;
  const isInPlace = savedIn === sessionDir && (await filesOf(files, sessionDir, nativeId)).length > 0;
  // A start that failed after its move has left the conversation with some other workspace.
  const folders = isInPlace ? [sessionDir] : await workspaceFolders(files, sessionDir);
  const mark = createHash('sha256').update(cwd).digest('hex').slice(0, 8);
  for (const folder of folders) {
    for (const name of await filesOf(files, folder, nativeId)) {
      const text = (await files.read(join(folder, name))) ?? '';
      const end = text.indexOf('\n');
      const header = parseJsonObject(text.slice(0, end));
      if (!header || header.cwd === cwd) continue;
      const moved = join(sessionDir, name.replace(/(\.\w+)?_/, `.${mark}_`));
      await files.write(moved, JSON.stringify({ ...header, cwd }) + text.slice(end));
      if (moved !== join(folder, name)) await files.remove(join(folder, name));
    }
  }
}

function conversationLost({ nativeId, state }: Conversation, sessionDir: string): ReinsError {
  const savedIn = ResumeState.safeParse(state).data?.sessionDir ?? sessionDir;
  const next =
    savedIn === sessionDir
      ? 'Check the id and the workspace, or start a new session.'
      : `It was saved in ${savedIn}: open it with the HOME and the folders that it had then.`;
  return new ReinsError('resume_failed', `Pi has no conversation "${nativeId}" in ${sessionDir}. ${next}`);
}
