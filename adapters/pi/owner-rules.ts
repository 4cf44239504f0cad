import { join } from 'node:path';
import { z } from 'zod';
import type { Files } from '../../machines/contract/index.js';
import { readSettingsFile } from '../shared/settings-file.js';

/** By default Pi lists and searches with commands, which the narrower modes do not run. */
export const SEARCH_TOOLS = ['grep', 'find', 'ls'];

const DEFAULT_TOOLS = ['read', 'bash', 'edit', 'write'];
const MAX_FILE_BYTES = 2 ** 20;

const Settings = z.object({ defaultTools: z.array(z.string()) });

/** The built-in tools that `defaultTools` switches off, in the user's settings or in the repository's, trusted or not. */
export async function switchedOff(files: Files, agentDir: string, cwd: string): Promise<string[]> {
  const lists = await Promise.all(
    [agentDir, join(cwd, '.pi')].map(async (folder) => {
      const settings = await readSettingsFile(files, join(folder, 'settings.json'), MAX_FILE_BYTES);
      return Settings.safeParse(settings).data?.defaultTools;
    }),
  );
  return [...DEFAULT_TOOLS, ...SEARCH_TOOLS].filter((tool) => lists.some((list) => list && isOff(tool, list)));
}

/** Plain names replace the default tools, and `+name` and `-name` then change them. */
function isOff(tool: string, list: string[]): boolean {
  const change = list.findLast((entry) => entry === `+${tool}` || entry === `-${tool}`);
  if (change) return change.startsWith('-');
  const named = list.filter((entry) => !/^[+-]/.test(entry));
  if (named.length === 0 && list.length > 0) return false;
  // A shell can search anyway.
  return !named.includes(tool) && !(SEARCH_TOOLS.includes(tool) && named.includes('bash'));
}
