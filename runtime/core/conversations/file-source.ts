import { join, relative } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { pathsWithin } from '../../../adapters/shared/workspace-paths.js';
import {
  type ConversationFile,
  type ConversationFiles,
  type Files,
  MAX_CONVERSATION_BYTES,
  ReinsError,
} from '../../../machines/contract/index.js';
import { sizeOfFile } from '../workspaces/item-size.js';
import { isNews, promptsIn, type Source } from './source.js';
import { type Growth, goesOnFrom, hashOf, type Part, SAMPLE_BYTES, type StoredCopy, tailStart } from './stored-copy.js';

/** Ends the name of the file that keeps, oldest first, each version which had gone another way than the copy. */
const SET_ASIDE = '.replaced';
const LINE_END = 0x0a;

/** A conversation that its agent keeps in files. Its parts are named by their paths below the folder. */
export class FileSource implements Source {
  promptsAdded = 0;
  readonly place: string;
  readonly forget: Source['forget'];
  readonly lastSizeOf = this.sizeOf;
  readonly #saved: ConversationFiles;
  readonly #files: Files;
  readonly #sliceBytes: number;
  /** A search may take many calls to another machine, so its result serves for as long as those files grow. */
  #found?: { nativeId: string; files: ConversationFile[] };
  /** The parts that have been read in this launch, and how far. */
  readonly #known = new Map<string, number>();

  /** One read takes at most `sliceBytes`. */
  constructor(saved: ConversationFiles, files: Files, sliceBytes: number) {
    this.place = saved.folder;
    this.forget = saved.forget?.bind(saved);
    this.#saved = saved;
    this.#files = files;
    this.#sliceBytes = sliceBytes;
  }

  get lastRead(): ConversationFile[] {
    return this.#found?.files ?? [];
  }

  pathsOf(path: string): string[] {
    return [path, path + SET_ASIDE, ...(this.#saved.beside?.(path) ?? [])];
  }

  sizeOf(path: string, lastSize?: number): Promise<number | undefined> {
    return sizeOfFile(this.#files, path, lastSize, this.#sliceBytes);
  }

  itemsOf(nativeId: string): Promise<ConversationFile[]> {
    return this.#saved.find(nativeId);
  }

  async has(nativeId: string): Promise<boolean> {
    return (await this.#saved.find(nativeId)).length > 0;
  }

  async read(nativeId: string, copy: StoredCopy): Promise<Growth[]> {
    const again = this.#found?.nativeId === nativeId ? await this.#readAll(this.#found.files, copy) : [];
    if (again.some(isNews)) return again;
    const files = (await this.#saved.find(nativeId)).filter(({ path }) => isWithin(this.#saved.folder, path));
    await this.#refuseLinks(files.map(({ path }) => path));
    this.#found = { nativeId, files };
    return this.#readAll(files, copy);
  }

  /** A file that has all of a part is as new or newer, under whatever name, and is left alone. */
  async restore(nativeId: string, copy: StoredCopy): ReturnType<Source['restore']> {
    const { folder } = this.#saved;
    const parts = copy.partsOf(nativeId).map(([name, part]) => ({ path: join(folder, name), part }));
    const holders = await Promise.all(parts.map(({ path, part }) => this.#holderOf(part, [path])));
    if (holders.every(Boolean)) return undefined;
    const found = await this.#saved.find(nativeId);
    const others = found.filter(({ path }) => !parts.some((own) => own.path === path)).map(({ path }) => path);
    const lacking: { path: string; text: Buffer }[] = [];
    for (const [index, { path, part }] of parts.entries()) {
      holders[index] ??= await this.#holderOf(part, others);
      if (!holders[index]) lacking.push({ path, text: await copy.text(part) });
    }
    if (lacking.length === 0) return undefined;

    // Left under their names, the agent might take these for the conversation.
    const outdated = found.filter(({ path, bytes }) => others.includes(path) && !holders.includes(path) && !bytes);
    await this.#refuseLinks(lacking.flatMap(({ path }) => [path, path + SET_ASIDE]));
    const gained: string[] = [];
    for (const { path } of [...outdated, ...lacking]) {
      const old = await this.#readLines(path, 0);
      if (!old && found.length === 0) gained.push(path);
      if (!old || lacking.some(({ text }) => text.subarray(0, old.length).equals(old))) continue;
      const earlier = (await this.#readLines(path + SET_ASIDE, 0)) ?? Buffer.alloc(0);
      await this.#files.write(path + SET_ASIDE, Buffer.concat([earlier, old]));
      await this.#saved.forget?.(path);
    }
    for (const { path } of outdated) await this.#files.remove(path);
    for (const { path, text } of lacking) await this.#files.write(path, text);
    return { gained };
  }

  async #holderOf(part: Part, paths: string[]): Promise<string | undefined> {
    for (const path of paths)
      if (goesOnFrom(part, await this.#readLines(path, tailStart(part), part.bytes))) return path;
    return undefined;
  }

  async #readAll(files: ConversationFile[], copy: StoredCopy): Promise<Growth[]> {
    const growths = await Promise.all(files.map((file) => this.#readOne(file, copy)));
    return growths.every((growth) => growth !== undefined) ? growths : [];
  }

  async #readOne({ path, bytes }: ConversationFile, copy: StoredCopy): Promise<Growth | undefined> {
    const name = relative(this.#saved.folder, path);
    const [base, isKnown] = [copy.part(name), this.#known.has(name)];
    const end = bytes && Math.max(bytes, base?.bytes ?? 0);
    const rest = base && (await this.#readLines(path, tailStart(base), end));
    const isWhole = base && goesOnFrom(base, rest);
    const text = isWhole ? rest : await this.#readLines(path, 0, bytes);
    if (!text?.length) return undefined;
    // An agent whose file is deleted under it writes only its later entries to a new one.
    if (base && !isWhole && isKnown && hashOf(text.subarray(0, Math.min(SAMPLE_BYTES, base.bytes))) !== base.head)
      throw new ReinsError('protocol', `${path} has lost its start, so the copy from before is kept`);
    const start = isWhole ? tailStart(base) : 0;
    const seen = this.#known.get(name) ?? base?.bytes;
    if (!bytes && seen !== undefined)
      this.promptsAdded += promptsIn(text.subarray(Math.max(0, seen - start)), this.#saved);
    this.#known.set(name, start + text.length);
    return { name, start, text, ...(isWhole && { base }) };
  }

  /** A line that the agent has not finished would spoil the next one that it adds to a restored file. */
  async #readLines(path: string, start: number, end = Number.POSITIVE_INFINITY): Promise<Buffer | undefined> {
    const slices: Uint8Array[] = [];
    for (let at = start; at < end; at += this.#sliceBytes) {
      const slice = await this.#files.readBytes(path, at, Math.min(this.#sliceBytes, end - at));
      if (!slice) return undefined;
      if (at + slice.length > MAX_CONVERSATION_BYTES)
        throw new ReinsError('unsupported', `${path} is over ${MAX_CONVERSATION_BYTES >> 20} MiB`);
      slices.push(slice);
      if (slice.length < this.#sliceBytes) break;
    }
    const text = Buffer.concat(slices);
    return text.subarray(0, text.lastIndexOf(LINE_END) + 1);
  }

  /** A link could have a login copied, or another file overwritten. */
  async #refuseLinks(paths: string[]): Promise<void> {
    const { folder } = this.#saved;
    const names = paths.map((path) => relative(folder, path));
    if (names.length === 0 || (await pathsWithin(this.#files, await this.#files.realPath(folder), names))) return;
    throw new ReinsError('launch_failed', `A link leads ${names.join(' or ')} out of ${folder}. Remove it`);
  }
}
