import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import preloads from '#embedded/acp-preloads';
import type { Files } from '../../../machines/contract/index.js';
import { OWN_OPTIONS } from '../preload/names.js';

/** Writes a preset's module of `preload/` to a private folder, and gives the variables that load it. */
export async function installPreload(
  files: Files,
  folder: string,
  preset: 'claude-code' | 'gemini',
  { NODE_OPTIONS: own = '' }: Readonly<Record<string, string>>,
): Promise<Record<string, string>> {
  const file = join(folder, 'reins.mjs');
  await files.write(file, preloads[preset] as string);
  return { [OWN_OPTIONS]: own, NODE_OPTIONS: `${own} --import=${pathToFileURL(file)}`.trim() };
}
