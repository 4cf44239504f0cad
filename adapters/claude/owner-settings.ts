import { join } from 'node:path';
import { z } from 'zod';
import type { Files } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { mainCheckoutOf } from '../shared/instructions.js';
import { readSettingsFile, readStateFile } from '../shared/settings-file.js';
import type { Folders } from './environment.js';

const MAX_BYTES = 16 * 2 ** 20;

const rules = z
  .array(z.unknown())
  .catch([])
  .transform((list) => list.filter((rule) => typeof rule === 'string'));

/** Claude Code takes a number or a boolean as its text. */
const variables = z
  .record(z.string(), z.unknown())
  .catch({})
  .transform((env): Record<string, string> => {
    const plain = Object.entries(env).filter(([, value]) => typeof value !== 'object');
    return Object.fromEntries(plain.map(([name, value]) => [name, String(value)]));
  });

const Content = z.looseObject({
  env: variables,
  permissions: z.looseObject({ deny: rules, ask: rules }).catch({ deny: [], ask: [] }),
});

const State = z.object({
  env: variables,
  projects: z.record(z.string(), z.record(z.string(), z.unknown()).catch({})).catch({}),
});

/** A settings file that the bare CLI would read. One that is missing is empty. */
export interface SettingsFile extends z.output<typeof Content> {
  source: 'user' | 'project' | 'local';
  path: string;
  /** The folder that a rule's path with one leading slash starts from. */
  anchor: string;
}

/** How the owner has set Claude Code up. Managed settings are no part of it, as Claude Code always loads those. */
export interface OwnerSettings {
  /** A later file outranks an earlier one. */
  files: SettingsFile[];
  /** The `env` blocks of the state files, which Claude Code always applies. */
  states: { path: string; env: Record<string, string> }[];
  /** Whether the owner has told Claude Code itself to trust the workspace. */
  trustsWorkspace: boolean;
  /** Whether the owner has let its instructions import files from anywhere. */
  approvesOutsideImports: boolean;
}

/** Reads the files from which the bare CLI would take its settings in a workspace. */
export async function readOwnerSettings(files: Files, cwd: string, folders: Folders): Promise<OwnerSettings> {
  // Claude Code shares local settings between all the folders and worktrees of a repository.
  const checkout = await mainCheckoutOf(files, cwd);
  const sources = [
    { source: 'user' as const, path: join(folders.config, 'settings.json'), anchor: folders.config },
    { source: 'project' as const, path: join(cwd, '.claude', 'settings.json'), anchor: cwd },
    ...[...new Set([cwd, checkout])].map((folder) => ({
      source: 'local' as const,
      path: join(folder, '.claude', 'settings.local.json'),
      anchor: cwd,
    })),
  ];
  const [found, states] = await Promise.all([
    Promise.all(
      sources.map(async (file) => ({ ...Content.parse(await readSettingsFile(files, file.path, MAX_BYTES)), ...file })),
    ),
    Promise.all(
      folders.stateFiles.map(async (path) => ({ ...State.parse(await readStateFile(files, path, MAX_BYTES)), path })),
    ),
  ]);
  const projects = states
    .flatMap((state) => Object.entries(state.projects))
    .flatMap(([folder, project]) => (folder === checkout || isWithin(folder, cwd) ? [project] : []));
  return {
    files: found,
    states,
    trustsWorkspace: projects.some((project) => project.hasTrustDialogAccepted),
    approvesOutsideImports: projects.some((project) => project.hasClaudeMdExternalIncludesApproved),
  };
}
