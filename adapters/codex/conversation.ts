import { basename, join } from 'node:path';
import { z } from 'zod';
import type { ConversationFile, ConversationFiles, Files } from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import type { Query } from './replies.js';

/** A branch has only its own entries. Its first line says how much of which other file comes before them. */
const Header = z.object({
  payload: z.object({ history_base: z.object({ thread_id: z.string(), end_byte_offset: z.number() }) }),
});

const UUID_LENGTH = 36;
const SLICE_BYTES = 64 << 10;
/** Folders are named for the local date, and ids for the time in UTC. */
const DAY_MS = 86_400_000;

/** The rollouts in a `CODEX_HOME`. Codex indexes one that it finds there by itself. */
export function rolloutsIn(files: Files, home: string, query: Query): ConversationFiles {
  const folder = join(home, 'sessions');
  return {
    folder,
    async find(threadId) {
      const found: ConversationFile[] = (await search(files, folder, threadId)).map((path) => ({ path }));
      // The loop takes in what it adds.
      for (const { path } of found) {
        const base = Header.safeParse(parseJsonObject(await firstLine(files, path))).data?.payload.history_base;
        if (!base) continue;
        const before = (await search(files, folder, base.thread_id)).find((each) =>
          each.endsWith(`${base.thread_id}.jsonl`),
        );
        if (!before) return [];
        if (!found.some((file) => file.path === before)) found.push({ path: before, bytes: base.end_byte_offset });
      }
      return found;
    },
    // Its index of turns goes by byte offsets, and only a deletion drops that. It refuses one for a thread that has
    // forks. Such a thread still goes on, since only a fork reads the index.
    async forget(path) {
      const threadId = basename(path, '.jsonl').slice(-UUID_LENGTH);
      await query('thread/delete', { threadId }, z.unknown()).catch(() => {});
    },
  };
}

/** The files with an id in their names. Folders are `YEAR/MONTH/DAY`, and a UUIDv7 begins with its time. */
async function search(files: Files, root: string, id: string): Promise<string[]> {
  const time = /^([0-9a-f]{8})-([0-9a-f]{4})-7/.exec(id)?.slice(1).join('');
  const earliest = time
    ? new Date(Number.parseInt(time, 16) - DAY_MS).toISOString().slice(0, 10).replaceAll('-', '/')
    : '';
  let dates = [''];
  for (let depth = 0; depth < 3; depth++) {
    dates = (await below(files, root, dates)).filter((date) => date >= earliest.slice(0, date.length));
  }
  const names = (await below(files, root, dates)).filter((name) => name.includes(id) && name.endsWith('.jsonl'));
  return names.map((name) => join(root, name));
}

async function below(files: Files, root: string, folders: string[]): Promise<string[]> {
  const lists = folders.map(async (folder) => (await files.list(join(root, folder))).map((name) => join(folder, name)));
  return (await Promise.all(lists)).flat();
}

async function firstLine(files: Files, path: string): Promise<string> {
  let text = Buffer.alloc(0);
  while (!text.includes('\n')) {
    const slice = await files.readBytes(path, text.length, SLICE_BYTES);
    if (!slice?.length) return '';
    text = Buffer.concat([text, slice]);
  }
  return text.subarray(0, text.indexOf('\n')).toString();
}
