// Gemini CLI has no setting for what is changed here. If a release lacks one of these parts, it keeps its own
// behaviour, which shows the model no more.
import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync, promises as fs, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import nodePath from 'node:path';
import { pathToFileURL } from 'node:url';
import { OUTPUTS, outputFolderOf, PATCH_OPTIONS } from './names.js';

/** What the host tells this module. */
export interface PatchOptions {
  /** The user's own instruction files, which lie outside the private home. */
  usersFiles: string[];
  /** The private `.gemini`, and the user's. */
  folders: { own: string; real: string };
  /** Present if the workspace is not trusted. */
  untrusted?: {
    /** Regular expressions for the real paths that instructions may come from, and for the exceptions among those. */
    open: string[];
    closed: string[];
    /** The private home's instruction file, and its text less the repository's instructions. */
    memory: { path: string; text: string };
  };
}

interface Config {
  isTrustedFolder(): boolean;
  getSessionId(): string;
  isPathAllowed(path: string): boolean;
}

type MemoryPaths = Record<string, string[]>;

interface MemoryManager {
  config: Config;
  refresh(): Promise<void>;
  discoverContext(...where: unknown[]): Promise<string>;
  discoverMemoryPaths(): Promise<MemoryPaths>;
  loadMemoryContents(paths: MemoryPaths): Promise<Map<string, unknown>>;
}

interface Core {
  Config: { prototype: Config };
  MemoryContextManager: { prototype: MemoryManager };
}

/** Set while a repository's instructions are read. */
const confined = new AsyncLocalStorage<{ isChecked: boolean }>();

/** Changes the Gemini CLI that is about to start. */
export async function patchGemini(): Promise<void> {
  const options: PatchOptions = JSON.parse(readFileSync(`${process.env.GEMINI_CLI_HOME}/${PATCH_OPTIONS}`, 'utf8'));
  const core = await findCore().catch(() => undefined);
  const manager = core?.MemoryContextManager.prototype;
  const methods = ['refresh', 'discoverContext', 'discoverMemoryPaths', 'loadMemoryContents'];
  if (!core || !manager || !methods.every((name) => name in manager)) return;
  addUsersFiles(manager, options.usersFiles);
  keepOutput(core, options.folders);
  if (options.untrusted) loadUntrusted(manager, options.untrusted);
}

/** The parts of its bundle have other names in each release. */
async function findCore(): Promise<Core | undefined> {
  const entry = pathToFileURL(realpathSync(process.argv[1] ?? ''));
  for (const [, part = ''] of readFileSync(entry, 'utf8').matchAll(/(?:from|import) "(\.\/chunk-\w+\.js)"/g)) {
    const exported = await import(new URL(part, entry).href);
    if (exported.MemoryContextManager) return exported;
  }
  return undefined;
}

function addUsersFiles(manager: MemoryManager, usersFiles: string[]): void {
  const { discoverMemoryPaths } = manager;
  manager.discoverMemoryPaths = async function () {
    const paths = await discoverMemoryPaths.call(this);
    return { ...paths, global: [...usersFiles.filter(existsSync), ...(paths.global ?? [])] };
  };
}

/**
 * The private home goes with this process, and the conversation goes on naming the output that was saved. So that is
 * kept in the user's `.gemini`, where the file tools may read this session's and no other.
 */
function keepOutput({ Config, MemoryContextManager }: Core, { own, real }: PatchOptions['folders']): void {
  let session: Config | undefined;
  const { refresh } = MemoryContextManager.prototype;
  MemoryContextManager.prototype.refresh = function () {
    session = this.config;
    return refresh.call(this);
  };

  // Each of the places that save output makes its path anew.
  const { join } = nodePath;
  nodePath.join = (...parts) => {
    const [folder = '', name = ''] = parts;
    if (name === OUTPUTS && folder.startsWith(own)) return join(real, join(...parts).slice(own.length));
    const at = folder.startsWith(real) && name.endsWith('.txt') ? folder.lastIndexOf(`/${OUTPUTS}`) : -1;
    if (!session || at < 0) return join(...parts);
    const kept = join(folder.slice(0, at), outputFolderOf(session.getSessionId()));
    mkdirSync(kept, { recursive: true, mode: 0o700 });
    return join(kept, name);
  };
  syncBuiltinESMExports();

  const { isPathAllowed } = Config.prototype;
  Config.prototype.isPathAllowed = function (path) {
    const isOwn = existsSync(path) && `${realpathSync(path)}/`.includes(`/${outputFolderOf(this.getSessionId())}/`);
    return isOwn || isPathAllowed.call(this, path);
  };
}

/** Has the loader of instructions, and nothing else, take the workspace for trusted. It then reads only what is open. */
function loadUntrusted(manager: MemoryManager, { open, closed, memory }: NonNullable<PatchOptions['untrusted']>): void {
  const { readFile } = fs;
  const fits = (sources: string[], flags: string, path: string): boolean =>
    sources.some((source) => new RegExp(source, flags).test(path));
  fs.readFile = (async (path: string, encoding: BufferEncoding) => {
    const reading = confined.getStore();
    if (!reading) return readFile(path, encoding);
    reading.isChecked = true;
    const real = await fs.realpath(path);
    if (fits(open, 's', real) && !fits(closed, 'is', real) && (await fs.stat(real)).isFile())
      return readFile(real, encoding);
    throw new Error('It is no file of this repository that may be read.');
  }) as typeof readFile;
  syncBuiltinESMExports();

  const { refresh, discoverContext, loadMemoryContents } = manager;
  const trusting = new WeakSet<MemoryManager>();
  manager.refresh = function () {
    if (!trusting.has(this)) this.config = asTrusted(this.config);
    trusting.add(this);
    return refresh.call(this);
  };
  manager.discoverContext = async function (...where) {
    return (await confine(() => discoverContext.apply(this, where))) ?? '';
  };
  manager.loadMemoryContents = async function (paths) {
    const users = await loadMemoryContents.call(this, { ...paths, project: [] });
    const others = (await confine(() => loadMemoryContents.call(this, { ...paths, global: [] }))) ?? [];
    return new Map([...others, ...users]);
  };
  writeFileSync(memory.path, memory.text);
}

/** What a release has read by some other call than `readFile` is unchecked, and so is dropped. */
async function confine<T>(read: () => Promise<T>): Promise<T | undefined> {
  const reading = { isChecked: false };
  const result = await confined.run(reading, read);
  return reading.isChecked ? result : undefined;
}

function asTrusted(config: Config): Config {
  return new Proxy(config, {
    get(target, name) {
      if (name === 'isTrustedFolder') return () => true;
      const value = Reflect.get(target, name);
      return typeof value === 'function' ? value.bind(target) : value;
    },
  });
}
