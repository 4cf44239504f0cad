import type { ProcessHost } from '../../machines/contract/index.js';
import { proxyExemptions } from '../shared/proxy.js';
import { checkStateFiles } from './billing-guard.js';
import { installCommandScript } from './command-script.js';
import { buildEnvironment, type Environment, type Folders, foldersOf } from './environment.js';
import { type Instructions, planInstructions } from './instructions.js';
import { type ClaudeSettings, settingSourcesOf } from './options.js';
import { type Restrictions, restrictionsOf } from './owner-rules.js';
import { readOwnerSettings } from './owner-settings.js';
import { refuseIgnoredRoutes, routeOf } from './route.js';

/** What a session's Claude Code is given of the way in which its owner has set it up. */
export interface Configuration {
  env: Environment;
  folders: Folders;
  instructions: Instructions;
  /** Settings that outrank every file but a managed one. They may hold credentials. */
  owners: { env: Environment; permissions: Restrictions; [name: string]: unknown };
}

/** Reads the owner's settings, and refuses a session that could not keep to both them and its `auth`. */
export async function configure(settings: ClaudeSettings, host: ProcessHost): Promise<Configuration> {
  const { auth, cwd, mcpServers } = settings;
  const folders = foldersOf(buildEnvironment(settings), settings);
  const owner = await readOwnerSettings(host.files, cwd, folders);
  checkStateFiles(auth, owner);
  const loaded = owner.files.filter(({ source }) => settingSourcesOf(settings).includes(source));
  const route = routeOf(owner, loaded, auth);
  const own = buildEnvironment(settings, route.env);
  const env = { ...own, ...proxyExemptions(own, mcpServers), ...(await installCommandScript(own, host)) };
  refuseIgnoredRoutes(owner, loaded, settings, env);
  // The `env` block of a file that Claude Code reads would outrank the environment that it starts with.
  const contested = Object.entries(env).filter(
    ([name]) =>
      (name in settings.env || name in route.env) && [...owner.states, ...loaded].some((file) => name in file.env),
  );
  const permissions = restrictionsOf(owner.files);
  const instructions = await planInstructions(settings, host, { folders, owner });
  return { env, folders, instructions, owners: { ...route.settings, env: Object.fromEntries(contested), permissions } };
}
