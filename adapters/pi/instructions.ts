import { basename, dirname, join } from 'node:path';
import type { Files, ProcessHost } from '../../machines/contract/index.js';
import {
  firstInEach,
  foldersFromRoot,
  foldersUpFrom,
  type Instruction,
  MAX_INSTRUCTION_BYTES,
  mainCheckoutOf,
  quoteInstruction,
  readInstructions,
} from '../shared/instructions.js';
import { INSTRUCTION_NAMES, type PiSettings } from './options.js';

/** Writes what is added to Pi's system prompt to a private file, if there is anything, and returns its path. */
export async function writePromptFile(
  settings: PiSettings,
  agentDir: string,
  host: ProcessHost,
): Promise<string | undefined> {
  const { files } = host;
  const { cwd, trustWorkspace, systemPrompt = '' } = settings;
  const instructions = trustWorkspace ? [] : await contextFiles(files, settings, agentDir);
  const text = [...instructions.map(quoteInstruction), systemPrompt].join('\n\n').trim();
  if (text === '') return undefined;
  // Our file takes the place of this one.
  const folders = [...(trustWorkspace ? [join(cwd, '.pi')] : []), agentDir];
  const [appended] = await firstInEach(files, folders, ['APPEND_SYSTEM.md']);
  const path = join(await host.tempDir(), 'system-prompt.md');
  await files.write(path, [appended && (await files.read(appended)), text].join('\n\n').trim());
  return path;
}

/** The files that Pi would load on its own: the user's, then those from the top of the file system down to `cwd`. */
async function contextFiles(files: Files, settings: PiSettings, agentDir: string): Promise<Instruction[]> {
  const { cwd } = settings;
  const [[users], paths, [root], checkout] = await Promise.all([
    firstInEach(files, [agentDir], INSTRUCTION_NAMES),
    firstInEach(files, foldersUpFrom(cwd).reverse(), INSTRUCTION_NAMES),
    foldersFromRoot(files, cwd),
    mainCheckoutOf(files, cwd),
  ]);
  // A worktree inside its main checkout has a copy of that one's file.
  const copy = checkout !== root && paths.find((path) => dirname(path) === root);
  const shadowed = copy && (await files.typeOf(join(checkout, '.git'))) && join(checkout, basename(copy));
  const text = users && (await files.read(users, MAX_INSTRUCTION_BYTES));
  const others = paths.filter((path) => path !== shadowed && path !== users);
  return [...(users && text ? [{ path: users, text }] : []), ...(await readInstructions(files, others, settings))];
}
