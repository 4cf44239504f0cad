import { join, resolve } from 'node:path';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { MAX_INSTRUCTION_BYTES } from '../../../adapters/shared/instructions.js';
import type { InstructionSettings } from '../../../machines/contract/index.js';

/** Where an agent's settings come from. */
export interface SettingsSources {
  layout: InstructionSettings | undefined;
  home: string;
  seed: Readonly<Record<string, string>>;
  env: NodeJS.ProcessEnv;
}

/** The globs of instruction files that an agent's settings name, by who can have written those. */
export interface NamedInstructions {
  ofCaller: string[];
  ofOwner: string[];
  /** Those in files that the agent can write. */
  ofAgent: string[];
}

/** Reads them from the seed, the home and some folders. The agent reports a malformed file itself. */
export async function namedInstructions(
  { layout, home, seed, env }: SettingsSources,
  folders: readonly string[],
  isOpen: (path: string) => boolean,
): Promise<NamedInstructions> {
  const { inFolder = [], inHome = [], variable = '' } = layout ?? {};
  const globsIn = async (text: string | undefined): Promise<string[]> =>
    text && layout ? layout.globsIn(text).catch(() => []) : [];
  const ofCaller = (await Promise.all([env[variable], ...inHome.map((name) => seed[name])].map(globsIn))).flat();
  const named: NamedInstructions = { ofCaller, ofOwner: [], ofAgent: [] };
  const ofFolders = folders.flatMap((folder) => inFolder.map((name) => join(folder, name)));
  for (const path of [...inHome.map((name) => resolve(home, name)), ...ofFolders]) {
    const globs = await globsIn(await localFiles.read(path, MAX_INSTRUCTION_BYTES));
    const isAgents = globs.length > 0 && (isOpen(path) || isOpen(await localFiles.realPath(path)));
    named[isAgents ? 'ofAgent' : 'ofOwner'].push(...globs);
  }
  return named;
}
