import { join } from 'node:path';
import extension from '#embedded/pi-extension';
import type { AgentHost } from '../../machines/contract/index.js';
import type { Setup } from './extension/messages.js';

/** Pi would keep each session's compiled entry for ever, in a folder that all users share. The entry undoes this. */
export const ENTRY_ENV = { JITI_FS_CACHE: 'false' };

/** The files by which our extensions start. `setupFile` may hold secrets, and can go once Pi is ready. */
interface Entry {
  entryFile: string;
  setupFile: string;
  mainFile: string;
}

/**
 * Only a file that Pi compiles gets the running Pi when it imports Pi's package. Node would resolve that name to
 * whichever copy is installed beside Reins.
 */
const WITH_PACKAGE = { name: 'reins.mts', head: "import * as piPackage from '@earendil-works/pi-coding-agent';" };

/** Pi starts sooner if it has nothing to compile. */
const PLAIN = { name: 'reins.mjs', head: 'const piPackage = undefined;' };

/** Writes the entry of our first extension. Only MCP servers and a diagnosis need Pi's package. */
export async function writeEntry(setup: Setup, host: AgentHost): Promise<Entry> {
  const folder = await host.tempDir();
  const { name, head } = setup.mcp || host.endDiagnosis ? WITH_PACKAGE : PLAIN;
  const [entryFile, setupFile] = [join(folder, name), join(folder, 'setup.json')];
  const source = `${head}
import { start } from ${JSON.stringify(join(folder, 'start.mjs'))};
export default (pi) => start(pi, piPackage, ${JSON.stringify(setupFile)});\n`;
  await Promise.all([
    host.files.write(entryFile, source),
    host.files.write(setupFile, JSON.stringify(setup)),
    ...Object.entries(extension).map(([name, text]) => host.files.write(join(folder, name), text)),
  ]);
  return { entryFile, setupFile, mainFile: join(folder, 'main.mjs') };
}
