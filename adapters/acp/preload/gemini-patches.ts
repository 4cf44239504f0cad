// Gemini CLI has no setting for what is changed here. If a release lacks one of these parts, it keeps its own
// behaviour, which shows the model no more.
import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync, promises as fs, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { pathToFileURL } from 'node:url';
import { PATCH_OPTIONS } from './names.js';

/** What the host tells this module. */
export interface PatchOptions {
  /** The user's own instruction files, which lie outside the private home. */
  usersFiles: string[];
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
  if (!manager || !methods.every((name) => name in manager)) return;
  addUsersFiles(manager, options.usersFiles);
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
