import { readdir, realpath, stat } from 'node:fs/promises';
import { localFiles } from '../../../adapters/executors/local-files.js';
import type { SandboxPaths } from '../../../adapters/executors/sandbox-plan.js';
import { expandGlob } from '../../../adapters/shared/path-globs.js';
import type { Files, ListedRule } from '../../../machines/contract/index.js';
import type { SessionConfig } from '../options/session-config.js';
import { deniedPaths } from '../rules/denied-paths.js';
import type { Anchors } from '../rules/path-patterns.js';

/** The files and folders that deny rules close at one moment. A sandbox's mounts cover these, and no later ones. */
export interface DeniedFiles {
  /** Closed to reading. */
  hidden: string[];
  /** Closed to editing. */
  frozen: string[];
  /** Whether the rules by now close a file that is not among them. */
  haveGrown(): Promise<boolean>;
}

/** Whether a session has a sandbox whose mounts depend on which files exist. */
export function hasDeniedMounts({ adapter, options, settings }: SessionConfig): boolean {
  const isOfPath = ({ effect, type }: ListedRule): boolean => effect === 'deny' && (type === 'read' || type === 'edit');
  return (options.executor?.type === 'sandbox' || !!adapter.closesIfPresent) && settings.rules.some(isOfPath);
}

/** A sandbox's paths, with those files closed. */
export function withoutDenied(paths: SandboxPaths, { hidden, frozen }: DeniedFiles): SandboxPaths {
  return { ...paths, hidden: [...paths.hidden, ...hidden], frozen };
}

/** Looks for them on this machine. */
export async function findDenied(rules: readonly ListedRule[], anchors: Anchors): Promise<DeniedFiles> {
  const { identities, ...found } = await scan(rules, anchors);
  const known = new Set(identities);
  return { ...found, haveGrown: async () => (await scan(rules, anchors)).identities.some((one) => !known.has(one)) };
}

/** Notes which of some denied paths do not exist yet. */
export async function watchMissing(files: Files, paths: string[]): Promise<Pick<DeniedFiles, 'haveGrown'>> {
  const types = await Promise.all(paths.map((path) => files.typeOf(path)));
  const missing = paths.filter((_, index) => !types[index]);
  return { haveGrown: async () => (await Promise.all(missing.map((path) => files.typeOf(path)))).some(Boolean) };
}

async function scan(
  rules: readonly ListedRule[],
  anchors: Anchors,
): Promise<Omit<DeniedFiles, 'haveGrown'> & { identities: string[] }> {
  const existing = async (type: 'read' | 'edit'): Promise<string[]> => {
    const globs = await deniedPaths(rules, type, anchors);
    return (await Promise.all(globs.map((glob) => expandGlob(localFiles, glob, foldersIn)))).flat();
  };
  const [hidden, frozen] = await Promise.all([existing('read'), existing('edit')]);
  const identities = await Promise.all([
    ...hidden.map((path) => identityOf('hidden', path)),
    ...frozen.map((path) => identityOf('frozen', path)),
  ]);
  return { hidden, frozen, identities: identities.flat() };
}

/** The kernel drops a mount whose file is replaced, as by an editor's save. An inode's number may then be used again. */
async function identityOf(use: string, path: string): Promise<string[]> {
  try {
    const { dev, ino, birthtimeNs } = await stat(path, { bigint: true });
    return [[use, dev, ino, birthtimeNs, await realpath(path)].join(' ')];
  } catch {
    return [];
  }
}

/** It runs before every prompt and command, so it takes one call a folder, and none for each file. */
async function foldersIn(path: string): Promise<string[]> {
  const entries = await readdir(path, { withFileTypes: true }).catch(() => []);
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}
