import { join } from 'node:path';
import { type Files, type ProcessHost, ReinsError } from '../../machines/contract/index.js';
import { type InstructionRules, loadInstructions, presentIn } from '../shared/instructions.js';
import type { PiSettings } from './options.js';

const NAMES = ['AGENTS.override.md', 'AGENTS.md', 'AGENTS.MD', 'CLAUDE.md', 'CLAUDE.MD'];

/** Pi takes the first of these that a folder has. */
const INSTRUCTIONS: InstructionRules = {
  namesIn: async (folder, files) => (await presentIn(files, folder, NAMES)).slice(0, 1),
};

/** Writes what is added to Pi's system prompt to a private file, if there is anything, and returns its path. */
export async function writePromptFile(settings: PiSettings, host: ProcessHost): Promise<string | undefined> {
  const instructions = settings.trustWorkspace ? [] : await loadInstructions(host.files, settings.cwd, INSTRUCTIONS);
  const text = [...instructions, settings.systemPrompt ?? ''].join('\n\n').trim();
  if (text === '') return undefined;
  const path = join(await host.tempDir(), 'system-prompt.md');
  await host.files.write(path, text);
  return path;
}

/** Refuses a workspace that Pi would change just by starting in it, which no flag prevents. */
export async function refuseMigration(files: Files, { cwd, permissions }: PiSettings): Promise<void> {
  const [old, current] = [join(cwd, '.pi', 'commands'), join(cwd, '.pi', 'prompts')];
  // To Pi, a link that leads nowhere is not there.
  const exists = async (path: string): Promise<boolean> => ((await files.typeOf(path)) ?? 'other') !== 'other';
  if (permissions === 'allow-all' || !(await exists(old)) || (await exists(current))) return;
  const cause = `Pi would rename ${old} to ${current} as it starts, which ${permissions} does not allow`;
  throw new ReinsError('launch_failed', `${cause}. Rename the folder yourself.`);
}
