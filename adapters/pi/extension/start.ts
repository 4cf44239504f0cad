import { readFileSync } from 'node:fs';
import { dismissEarlyDialogs } from './early-dialogs.js';
import { connectServers } from './mcp.js';
import { type Setup, TOOLS_STATUS, VERSION_STATUS } from './messages.js';
import type { Pi, PiPackage } from './pi-api.js';
import { keepOutput } from './saved-output.js';

/** The extension that loads before all others. Its entry file, which the adapter writes, may pass it Pi's own package. */
export function start(pi: Pi, piPackage: PiPackage | undefined, setupFile: string): void {
  const { mcp, outputFolder, skillFiles, compileCache }: Setup = JSON.parse(readFileSync(setupFile, 'utf8'));
  if (compileCache === undefined) delete process.env.JITI_FS_CACHE;
  else process.env.JITI_FS_CACHE = compileCache;
  pi.on('session_start', (_event, { ui }) => {
    if (piPackage) ui.setStatus(VERSION_STATUS, piPackage.VERSION);
    ui.setStatus(
      TOOLS_STATUS,
      pi
        .getAllTools()
        .map(({ name }) => name)
        .join(),
    );
  });
  pi.on('before_agent_start', ({ systemPromptOptions: { skills = [] } }) => {
    for (const skill of skills)
      if (Object.hasOwn(skillFiles, skill.name)) skill.filePath = skillFiles[skill.name] as string;
  });
  dismissEarlyDialogs(pi);
  keepOutput(pi, outputFolder);
  if (mcp && piPackage) connectServers(pi, piPackage, mcp);
}
