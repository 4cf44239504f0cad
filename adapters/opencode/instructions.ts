import { isAbsolute, join, resolve, sep } from 'node:path';
import { z } from 'zod';
import type { Files } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import {
  firstInEach,
  foldersFromRoot,
  foldersUpFrom,
  type Instruction,
  readInstructions,
  repositoryOf,
} from '../shared/instructions.js';
import { expandGlob } from '../shared/path-globs.js';
import type { OpencodeSettings } from './options.js';
import { parseSettings, readSettings, SETTINGS_NAMES } from './owner-rules.js';

const Entries = z.array(z.string()).catch([]);

/**
 * The files that opencode would load with a workspace's settings: each `AGENTS.md` from `cwd` up, and what settings list
 * under `instructions`. `documents` are the repository's settings, and `env` is the server's.
 */
export async function repositoryInstructions(
  files: Files,
  settings: OpencodeSettings,
  documents: readonly Record<string, unknown>[],
  env: Readonly<Record<string, string>>,
): Promise<Instruction[]> {
  const { cwd } = settings;
  const home = await files.realPath(resolve(cwd, env.HOME || settings.home));
  const project = (await foldersFromRoot(files, cwd)).reverse();
  const folders = isWithin(home, cwd) ? foldersUpFrom(cwd).filter((folder) => isWithin(home, folder)) : project;

  // An address or an absolute path is opencode's to load if it is the user's, and leads out if it is the repository's.
  const patterns = [...(await usersSettings(files, env, home)), ...documents]
    .flatMap(({ instructions }) => Entries.parse(instructions))
    .filter((entry) => !isAbsolute(entry) && !/^(~\/|https?:)/.test(entry));
  const repository = await repositoryOf(files, cwd, settings);
  const listed: string[] = [];
  for (const pattern of new Set(patterns.flatMap(withoutBraces)))
    for (const folder of project) listed.push(...(await matches(files, folder, pattern, repository)));
  return readInstructions(files, [...(await firstInEach(files, folders, ['AGENTS.md'])), ...listed], settings);
}

/** What the text of a settings file lists under `instructions`. */
export function globsIn(text: string): string[] {
  const listed = Entries.parse(parseSettings(text, 'A settings file').instructions);
  return listed.flatMap(withoutBraces).map((glob) => glob.replace(/\*\*$/, '**/*'));
}

/** opencode reports the faults in these files itself. */
function usersSettings(
  files: Files,
  env: Readonly<Record<string, string>>,
  home: string,
): Promise<Record<string, unknown>[]> {
  const folder = env.OPENCODE_CONFIG_DIR || join(env.XDG_CONFIG_HOME || join(home, '.config'), 'opencode');
  const paths = [...SETTINGS_NAMES.map((name) => join(folder, name)), env.OPENCODE_CONFIG || []].flat();
  return Promise.all(paths.map((path) => readSettings(files, path).catch(() => ({}))));
}

async function matches(files: Files, folder: string, pattern: string, repository: string): Promise<string[]> {
  const names = pattern.split('/');
  const fixed = names.findIndex((name) => /[*?]/.test(name));
  const base = resolve(folder, names.slice(0, fixed < 0 ? undefined : fixed).join(sep));
  if (!isWithin(repository, base)) return [];
  const rest = fixed < 0 ? [] : [...names.slice(fixed), ...(names.at(-1) === '**' ? ['*'] : [])];
  // A folder on the way may be a link, and what lies behind one that leads out is no part of the repository.
  return (await expandGlob(files, { base, names: rest })).filter((path) => isWithin(repository, path)).sort();
}

/** `*.{md,txt}` as `*.md` and `*.txt`. */
function withoutBraces(pattern: string): string[] {
  const [, before, choices, after] = /^([^{]*)\{([^{}]*)\}(.*)$/s.exec(pattern) ?? [];
  return choices?.split(',').map((choice) => `${before}${choice}${after}`) ?? [pattern];
}
