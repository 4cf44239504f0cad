import { join } from 'node:path';
import type { Files } from '../../../machines/contract/index.js';
import { isWithin } from '../../executors/mounts.js';
import { foldersFromRoot, quoteInstruction, readInstructions, repositoryOf } from '../../shared/instructions.js';
import { expressionOf } from '../../shared/path-globs.js';
import { notesOnDenyRules } from '../deny-notes.js';
import type { PresetSettings } from '../options.js';
import { withoutImports } from '../plain-text.js';
import type { PatchOptions } from '../preload/gemini-patches.js';
import { type Source, TIERS } from './gemini-owner-rules.js';

/** Gemini CLI looks for each name in its own folder too, which holds the login. */
const HARMLESS_NAME = /^(?!.*\.\.).*(\.(mdc?|txt)|rules)$/is;

/** The settings under `context` that say which files are instructions. A later source outranks an earlier one. */
export function instructionSettings(sources: readonly Source[]): { fileName: string[]; [name: string]: unknown } {
  const sourceOf = (name: string): Source | undefined => sources.findLast(({ settings }) => settings.context?.[name]);
  const chosen = (name: string): unknown => sourceOf(name)?.settings.context?.[name];
  const isOwners = sourceOf('fileName')?.tier !== TIERS.untrusted;
  const names = [chosen('fileName'), 'GEMINI.md'].flat().filter((name) => typeof name === 'string');
  return {
    fileName: [...new Set(names)].filter((name) => isOwners || HARMLESS_NAME.test(name)),
    importFormat: chosen('importFormat'),
    memoryBoundaryMarkers: chosen('memoryBoundaryMarkers'),
  };
}

/**
 * Writes the instruction file of the private `.gemini`, and gives the options with which Gemini CLI loads the others.
 * `real` is the user's `.gemini`. On its own, Gemini CLI reads no instructions in a folder that it does not trust.
 */
export async function prepareInstructions(
  files: Files,
  { own, real }: { own: string; real: string },
  names: readonly string[],
  settings: PresetSettings,
): Promise<Pick<PatchOptions, 'usersFiles' | 'untrusted'>> {
  const { cwd, trustWorkspace, systemPrompt = '', privatePaths, deniedPaths } = settings;
  const path = join(own, 'GEMINI.md');
  // Left as they are, imports would be looked for in the private home.
  const memoryOf = (more: string[]): string =>
    withoutImports([...notesOnDenyRules(settings), ...more, systemPrompt].join('\n\n'));
  const paths = (await foldersFromRoot(files, cwd)).flatMap((folder) => names.map((name) => join(folder, name)));
  const plain = trustWorkspace ? [] : await readInstructions(files, paths, settings);
  // These stay only for a Gemini CLI that cannot be patched.
  await files.write(path, memoryOf(plain.map(quoteInstruction)));

  const usersFiles = names.map((name) => join(real, name));
  if (trustWorkspace) return { usersFiles };
  const repository = await repositoryOf(files, cwd, settings);
  const open = [repository, ...plain.map((file) => file.path)].map((base) => ({ base, names: [] }));
  const ours = privatePaths.filter((base) => !isWithin(base, repository)).map((base) => ({ base, names: [] }));
  const closed = [{ base: repository, names: ['**', '.git'] }, ...ours, ...deniedPaths];
  const memory = { path, text: memoryOf([]) };
  return { usersFiles, untrusted: { open: open.map(expressionOf), closed: closed.map(expressionOf), memory } };
}
