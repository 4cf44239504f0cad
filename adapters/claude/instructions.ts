import { join } from 'node:path';
import { z } from 'zod';
import { type Action, messageOf, type ProcessHost } from '../../machines/contract/index.js';
import { foldersUpFrom, quoteInstruction } from '../shared/instructions.js';
import { parseJsonObject } from '../shared/json-lines.js';
import type { PathBase } from './actions.js';
import type { Folders } from './environment.js';
import { InstructionGuard, patternFor } from './instruction-guard.js';
import { type ClaudeSettings, loadsOthersCode, settingSourcesOf } from './options.js';
import type { OwnerSettings } from './owner-settings.js';
import { readUserInstructions } from './user-instructions.js';

/** The sources of settings that the repository's instructions come with. */
const OF_REPOSITORY = ['project', 'local'];

/** The built-in plugin that loads `AGENTS.md`. */
const AGENTS_MD = 'agents-md@builtin';

const table = z.record(z.string(), z.unknown()).catch({});
const patterns = z.array(z.string()).catch([]);

/** How one Claude Code gets the instructions that it would get on its own. */
export interface Instructions {
  /** For `--setting-sources`. */
  sources: string[];
  /** An empty folder from which it takes the project's settings, servers, skills and agents, in place of the workspace. */
  configRoot?: string;
  /** The user's own, for the system prompt. */
  ofUser: string[];
  /** Absent for a trusted workspace. */
  guard?: InstructionGuard;
  /** The settings that go with these, with all that the guard has found so far. */
  settings(): { claudeMdExcludes: string[]; [name: string]: unknown };
}

/** Has Claude Code load the repository's instructions by its own rules, whether or not it loads the repository's settings. */
export async function planInstructions(
  settings: ClaudeSettings,
  host: ProcessHost,
  { folders, owner }: { folders: Folders; owner: OwnerSettings },
): Promise<Instructions> {
  const { files } = host;
  const { trustWorkspace, providerOptions } = settings;
  const given = settingSourcesOf(settings);
  const guard = trustWorkspace
    ? undefined
    : new InstructionGuard(files, settings, folders.home, owner.approvesOutsideImports);
  const [configRoot, ofUser] = await Promise.all([
    given.some((source) => OF_REPOSITORY.includes(source)) ? undefined : makeConfigRoot(host),
    providerOptions.settingSources ? [] : readUserInstructions(files, folders, settings.cwd),
    guard?.start(),
  ]);
  // Below the home, Claude Code would take these for a project's too, and then pass over `AGENTS.md`.
  const usersPaths = given.includes('user')
    ? []
    : [join(folders.config, 'CLAUDE.md'), ...ofUser.map(({ path }) => path)];
  const excluded = [
    ...[...owner.files, providerOptions.settings ?? {}].flatMap((file) => patterns.parse(file.claudeMdExcludes)),
    ...usersPaths.filter((path) => path.startsWith(folders.config)).map(patternFor),
  ];
  const usersChoice = table.parse(owner.files.find(({ source }) => source === 'user')?.pluginConfigs)[AGENTS_MD];
  const pluginConfigs = { [AGENTS_MD]: usersChoice, ...table.parse(providerOptions.settings?.pluginConfigs) };
  const stray = configRoot && loadsOthersCode(settings) ? await serversAbove(host, configRoot) : [];
  return {
    sources: configRoot ? [...given, ...OF_REPOSITORY] : given,
    configRoot,
    ofUser: ofUser.map(quoteInstruction),
    guard,
    settings: () => ({
      claudeMdExcludes: [...excluded, ...(guard?.patterns ?? [])],
      ...(usersChoice !== undefined && { pluginConfigs }),
      ...(stray.length > 0 && { disabledMcpjsonServers: stray }),
    }),
  };
}

/** Readies Claude Code for a call. If this rejects, the call is refused with its message. */
export type Screen = (action: Action, base: PathBase) => Promise<void>;

/** Has a running Claude Code exclude the instruction files that a call would bring in from outside the repository. */
export function screenOf({ guard, settings }: Instructions, apply: (settings: object) => Promise<unknown>): Screen {
  let applied: Promise<unknown> = Promise.resolve();
  return async (action, base) => {
    try {
      const stray = (await guard?.strayFor(action, base)) ?? [];
      if (guard?.exclude(stray)) applied = apply({ claudeMdExcludes: settings().claudeMdExcludes });
      // Another call may have found the same file first.
      if (stray.length > 0) await applied;
    } catch (error) {
      throw new Error(`This call may load instructions from outside the repository: ${messageOf(error)}`);
    }
  };
}

/** The flags that choose the files of settings. */
export function sourceFlags({ sources, configRoot }: Instructions): string[] {
  return [`--setting-sources=${sources.join()}`, ...(configRoot ? [`--project-config-root=${configRoot}`] : [])];
}

/** Claude Code looks for skills and agents up to a repository's root, and the temporary folder may lie in the workspace. */
async function makeConfigRoot(host: ProcessHost): Promise<string> {
  const folder = await host.tempDir();
  await host.files.makeFolder(join(folder, '.git'));
  return folder;
}

/** It looks for `.mcp.json` in every folder above, unless `--strict-mcp-config` has it load no plugin's servers either. */
async function serversAbove({ files }: ProcessHost, configRoot: string): Promise<string[]> {
  const folders = foldersUpFrom(await files.realPath(configRoot));
  const texts = await Promise.all(folders.map((folder) => files.read(join(folder, '.mcp.json'))));
  return texts.flatMap((text) => Object.keys(table.parse(parseJsonObject(text?.trim() ?? '')?.mcpServers)));
}
