import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ProcessHost } from '../../machines/process.js';
import type { Setup } from './extension/messages.js';

/** Pi would keep each session's compiled entry for ever, in a folder that all users share. The entry undoes this. */
export const ENTRY_ENV = { JITI_FS_CACHE: 'false' };

/** The files by which our first extension starts. `setupFile` may hold secrets, and can go once Pi is ready. */
export interface Entry {
  entryFile: string;
  setupFile: string;
}

/**
 * Writes the entry of our first extension. It is TypeScript, as only a file that Pi compiles gets the running Pi when
 * it imports Pi's package. Node would resolve that name to whichever copy is installed beside Reins.
 */
export async function writeEntry(setup: Setup, host: ProcessHost): Promise<Entry> {
  const folder = await host.tempDir();
  const [entryFile, setupFile] = [join(folder, 'reins.mts'), join(folder, 'setup.json')];
  const source = `import * as piPackage from '@earendil-works/pi-coding-agent';
import { start } from ${JSON.stringify(ownExtension('start'))};
export default (pi) => start(pi, piPackage, ${JSON.stringify(setupFile)});\n`;
  await Promise.all([writeFile(entryFile, source), writeFile(setupFile, JSON.stringify(setup), { mode: 0o600 })]);
  return { entryFile, setupFile };
}

/** The path of one of the modules that run inside Pi. */
export function ownExtension(name: string): string {
  return fileURLToPath(new URL(`extension/${name}.js`, import.meta.url));
}
