import { createHash, randomUUID } from 'node:crypto';
import { basename, join } from 'node:path';
import { type AgentHost, type Files, ReinsError } from '../../../machines/contract/index.js';
import { parseJsonObject } from '../../shared/json-lines.js';
import { linesBefore } from '../../shared/transcript-lines.js';
import { GEMINI } from './programs.js';

/** A conversation's file is named for its time and for this much of its id. */
const SHORT_ID = 8;

/** How far the agent's clock may be behind the host's. */
const CLOCK_SLACK_MS = 300_000;

/** The file by which Gemini CLI knows a folder in its `tmp` for that of a workspace. */
const MARKER = '.project_root';

interface SavedFile {
  folder: string;
  name: string;
  text: string;
}

/**
 * Gives a private `.gemini` the workspace's conversations from the real one. The model's tools may read all that really
 * lies in the workspace's folder there, so only `chats` is a link, and leads out of it.
 */
export async function linkConversations(
  { files, resume, keepConversation }: Pick<AgentHost, 'files' | 'resume' | 'keepConversation'>,
  real: string,
  own: string,
  cwd: string,
): Promise<void> {
  const names = await files.list(join(real, 'tmp'));
  const owners = await Promise.all(names.map((name) => files.read(join(real, 'tmp', name, MARKER))));
  const found = names.find((_, index) => owners[index]?.trim() === cwd);
  const project = join('tmp', found ?? `project-${createHash('sha256').update(cwd).digest('hex').slice(0, 16)}`);
  await files.makeFolder(join(real, project, 'chats'));
  for (const home of found ? [own] : [own, real]) await files.write(join(home, project, MARKER), cwd);
  await files.link(join(real, project, 'chats'), join(own, project, 'chats'));
  await keepConversation({
    folder: join(real, project, 'chats'),
    isPrompt: ({ type, content }) =>
      type === 'user' && !/"functionResponse":|<session_context>/.test(JSON.stringify(content)),
    find: async (id) => (await filesOf(files, real, id)).map(({ folder, name }) => ({ path: join(folder, name) })),
  });
  if (resume?.state === undefined) return;
  // The session's own conversation follows it to a new folder.
  for (const { folder, name, text } of await filesOf(files, real, resume.nativeId, basename(project))) {
    await files.write(join(real, project, 'chats', name), text);
    await files.remove(join(folder, name));
  }
}

/** Refuses what Gemini CLI would take for its latest conversation, or for a place in its list of them. */
export function checkExactId(id: string): void {
  if (/^(latest|\d+)$/.test(id)) throw unknown(id);
}

/** Saves a conversation again under a new id, or what it had `before` a time, and gives that id. Gemini CLI has no fork. */
export async function copyConversation(files: Files, home: string, id: string, before?: string): Promise<string> {
  const saved = await filesOf(files, join(home, '.gemini'), id);
  if (saved.length === 0) throw unknown(id);
  if (before) cutAt(saved, before);
  const branch = randomUUID();
  for (const { folder, name, text } of saved) {
    const copy = join(folder, name.slice(0, -ending(id).length) + ending(branch));
    await files.write(copy, text.replaceAll(field(id), field(branch)));
  }
  return branch;
}

/** Of a conversation's files, those that a load has left may be empty. */
function cutAt(saved: SavedFile[], time: string): void {
  const isLater = (line: string): boolean => {
    const { type, timestamp } = parseJsonObject(line) ?? {};
    return type === 'user' && String(timestamp) >= time;
  };
  const later = saved.filter(({ text }) => text.split('\n').some(isLater));
  for (const file of later.length > 0 ? later : saved)
    file.text = `${linesBefore(file.text, isLater, file.name).join('\n')}\n`;
}

/**
 * An older Gemini CLI begins an empty conversation under the id before it loads one. This keeps that from replacing a file
 * of the same minute, and gives a check that it has not then taken the empty one.
 */
export async function guardLoad(files: Files, home: string, id: string): Promise<() => Promise<void>> {
  const root = join(home, '.gemini');
  const recent = `session-${new Date(Date.now() - CLOCK_SLACK_MS).toISOString().slice(0, 16).replace(':', '-')}`;
  const before = await filesOf(files, root, id);
  for (const file of before.filter(({ name }) => name >= recent && !name.includes('-kept'))) {
    const original = join(file.folder, file.name);
    file.name = file.name.replace(ending(id), `-kept${randomUUID().slice(0, SHORT_ID)}${ending(id)}`);
    await files.write(join(file.folder, file.name), file.text);
    await files.remove(original);
  }
  return async () => {
    const after = await filesOf(files, root, id);
    const isUntouched = before.every(({ name, text }) => after.some((now) => now.name === name && now.text === text));
    const empty = after.filter((now) => !before.some(({ name }) => name === now.name));
    // Its next clean-up would delete the conversation with them.
    for (const { folder, name } of empty) await files.remove(join(folder, name));
    if (!isUntouched || empty.length === 0) return;
    const cause = `This Gemini CLI cannot continue a conversation over ACP: it opened an empty one in place of "${id}"`;
    throw new ReinsError('resume_failed', `${cause}. Update it: ${GEMINI.install}`);
  };
}

/** A conversation's files in a `.gemini`. Each load leaves a further one under the id, and Gemini CLI chooses among them. */
async function filesOf(files: Files, root: string, id: string, exceptProject?: string): Promise<SavedFile[]> {
  const projects = (await files.list(join(root, 'tmp'))).filter((project) => project !== exceptProject);
  const found: SavedFile[] = [];
  for (const folder of projects.map((project) => join(root, 'tmp', project, 'chats'))) {
    for (const name of (await files.list(folder)).filter((name) => name.endsWith(ending(id)))) {
      const text = await files.read(join(folder, name));
      if (text?.includes(field(id))) found.push({ folder, name, text });
    }
  }
  return found;
}

function field(id: string): string {
  return `"sessionId":${JSON.stringify(id)}`;
}

function ending(id: string): string {
  return `-${id.slice(0, SHORT_ID)}.jsonl`;
}

function unknown(id: string): ReinsError {
  const next = 'Give its exact id and the HOME that it had, or start a new session.';
  return new ReinsError('resume_failed', `Gemini CLI has no conversation "${id}". ${next}`);
}
