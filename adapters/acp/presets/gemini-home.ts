import { join, relative, resolve } from 'node:path';
import type { AgentHost, Billing, Files, McpServer } from '../../../machines/contract/index.js';
import { inheritedVariables, pickVariables } from '../../shared/environment.js';
import { presentIn } from '../../shared/instructions.js';
import { withGitDefault } from '../../shared/unattended.js';
import { privateWithin } from '../../shared/workspace-paths.js';
import type { PresetSettings } from '../options.js';
import { PATCH_OPTIONS } from '../preload/names.js';
import { linkConversations } from './gemini-conversation.js';
import { instructionSettings, prepareInstructions } from './gemini-instructions.js';
import { billingOf, chooseLogin, LOGIN_FILES } from './gemini-login.js';
import { SERVER_FILES, serverSettings } from './gemini-mcp-servers.js';
import { type OwnersRule, readOwnersRules, type Source, TIERS } from './gemini-owner-rules.js';
import { type GeminiSettings, readSettings } from './gemini-owner-settings.js';
import { type OtherSettings, systemFolder } from './gemini-policy.js';
import { policiesOf } from './gemini-policy-files.js';

/** The user's settings that carry over. None of them runs a program or lets a tool run. */
const PREFERENCES = ['model', 'modelConfigs', 'privacy', 'telemetry', 'billing'];

/** What a parent Gemini CLI or its editor sets, and the test switches under which every folder is trusted. */
const UNWANTED = /^(GEMINI_CLI(_(IN_SHELL|NESTED_SESSION|IDE_\w+|AUTH_OVERRIDE|INTEGRATION_TEST))?|SANDBOX|VITEST)$/;

/** What selects a credential or an address. */
const ROUTING = /^(GOOGLE_(API_KEY|GENAI_USE_\w+|GEMINI_BASE_URL)|GEMINI_(API_KEY|CLI_CUSTOM_HEADERS))$/;

/** The skills that come with Gemini CLI. The policy refuses them, and this keeps them from being offered. */
const BUILT_IN_SKILLS = ['antigravity-support', 'skill-creator'];

/** A private home that is ready. */
interface Home {
  /** The folder of the session's policy files. */
  policies: string;
  /** It may hold the secrets of MCP servers, and can go once the session is open. */
  settingsFile: string;
  rules: OwnersRule[];
  billing(): Billing;
}

/**
 * Fills the private folder that Gemini CLI takes for the user's home. It has no switch for the user's settings, and
 * rewrites them. Conversations and the login are links to the real home.
 */
export async function buildHome(
  host: Pick<AgentHost, 'files' | 'resume' | 'keepConversation'>,
  home: string,
  settings: PresetSettings,
  others: OtherSettings,
  toolServer?: McpServer,
): Promise<Home> {
  const { files } = host;
  const realHome = realHomeOf(settings);
  const [real, own] = [join(realHome, '.gemini'), join(home, '.gemini')];
  const user = await readSettings(files, join(real, 'settings.json'));
  const inherits = settings.auth === 'inherit';
  const optional = [...(inherits ? LOGIN_FILES : []), ...(settings.inheritMcpServers ? SERVER_FILES : [])];
  const linked = await presentIn(files, real, ['installation_id', ...optional]);
  const [keyFile] = inherits ? await presentIn(files, realHome, ['.gemini/.env', '.env']) : [];
  const saved = keyFile ? [...linked, '.env'] : linked;
  const login = chooseLogin(user, saved, settings);

  const sources = await sourcesOf(files, new Map([[join(real, 'settings.json'), user], ...others]), settings);
  const systemPolicies = join(systemFolder(settings), 'policies');
  const rules = await readOwnersRules(files, { sources, systemPolicies, home: realHome, cwd: settings.cwd });
  const [policies, settingsFile] = [join(own, 'policies'), join(own, 'settings.json')];
  for (const [name, text] of Object.entries(policiesOf(settings, rules))) await files.write(join(policies, name), text);
  const ignoreFiles = [
    ...(await writeIgnoreFile(files, join(own, 'private-paths'), settings)),
    ...sources.flatMap((source) => source.settings.context?.fileFiltering?.customIgnoreFilePaths ?? []),
  ];
  const context = instructionSettings(sources);
  await files.write(
    settingsFile,
    JSON.stringify({
      ...sessionSettings(user, login, { ignoreFiles, context }, settings),
      ...serverSettings(user, settings, toolServer),
    }),
  );
  const folders = { own, real };
  const patches = { folders, ...(await prepareInstructions(files, folders, context.fileName, settings)) };
  await files.write(join(home, PATCH_OPTIONS), JSON.stringify(patches));
  await writeSkills(files, join(own, 'skills'), settings);

  await linkConversations(host, real, own, settings.cwd);
  for (const name of linked) await files.link(join(real, name), join(own, name));
  if (keyFile) await files.link(join(realHome, keyFile), join(home, '.env'));
  return { policies, settingsFile, rules, billing: () => billingOf(login.selectedType, saved, settings) };
}

/** The whole environment of a Gemini CLI whose private home is `home`. */
export function buildEnvironment(home: string, settings: PresetSettings): Record<string, string> {
  const { env, trustWorkspace } = settings;
  const inherited = inheritedVariables(settings, { isRouting: (name) => ROUTING.test(name) });
  const wanted = pickVariables({ ...inherited, ...env }, (name) => !UNWANTED.test(name));
  return {
    // It turns git's hooks off with an empty path. Git LFS takes that for the workspace, and writes its own hooks there.
    ...withGitDefault(wanted, 'core.hooksPath', '/dev/null'),
    GEMINI_CLI_HOME: home,
    GEMINI_CLI_TRUST_WORKSPACE: `${trustWorkspace}`,
    // One process starts faster than a launcher and its worker, and its end is the agent's end.
    GEMINI_CLI_NO_RELAUNCH: 'true',
    // Its sandbox downloads an image, in which our policy would be missing.
    GEMINI_SANDBOX: 'false',
    NO_BROWSER: 'true',
    // Under ACP it gives each command a terminal, at which nobody can type. A repository's settings outrank ours.
    GEMINI_PTY_INFO: 'child_process',
  };
}

/** The settings that Gemini CLI loads, and those of a repository that it does not trust, whose restrictions hold too. */
async function sourcesOf(files: Files, loaded: OtherSettings, { cwd }: PresetSettings): Promise<Source[]> {
  const sources = [...loaded].map(([file, settings]) => ({ file, settings, tier: TIERS.user }));
  const file = join(cwd, '.gemini', 'settings.json');
  if (loaded.has(file)) return sources;
  return [...sources, { file, settings: await readSettings(files, file), tier: TIERS.untrusted }];
}

/** Keeps Reins' own files from the file tools. Gives the file's path from the workspace, if one is needed. */
async function writeIgnoreFile(files: Files, file: string, { cwd, privatePaths }: PresetSettings): Promise<string[]> {
  const patterns = privateWithin(cwd, privatePaths).map((path) => `/${path.replace(/[*?[\]\\]/g, '\\$&')}\n`);
  if (patterns.length === 0) return [];
  await files.write(file, patterns.join(''));
  return [relative(cwd, file)];
}

/** The host's own layout will not do: Gemini CLI reads no file through a link that leads out of the workspace. */
async function writeSkills(files: Files, root: string, { skills }: PresetSettings): Promise<void> {
  for (const { name, text, folder } of skills) {
    await files.write(join(root, name, 'SKILL.md'), `${text}\n\nThe files of this skill are in ${folder}\n`);
  }
}

function realHomeOf({ inheritedEnv, env, cwd, home }: PresetSettings): string {
  const { GEMINI_CLI_HOME, HOME } = { ...inheritedEnv, ...env };
  return resolve(cwd, GEMINI_CLI_HOME || HOME || home);
}

function sessionSettings(
  user: GeminiSettings,
  auth: object,
  { ignoreFiles: customIgnoreFilePaths, context }: { ignoreFiles: string[]; context: object },
  { trustWorkspace, skills }: PresetSettings,
): object {
  const { maxAttempts, retryFetchErrors } = user.general ?? {};
  return {
    // Its clean-up would delete the conversations of other sessions: stored ones, and open ones that have had no turn.
    general: { maxAttempts, retryFetchErrors, sessionRetention: { enabled: false } },
    ...Object.fromEntries(PREFERENCES.map((name) => [name, user[name]])),
    // Its file tools refuse any other folder.
    context: {
      ...context,
      fileFiltering: { ...user.context?.fileFiltering, customIgnoreFilePaths },
      includeDirectories: skills.map(({ folder }) => folder),
    },
    security: { auth, environmentVariableRedaction: user.security?.environmentVariableRedaction },
    tools: { shell: { enableInteractiveShell: false } },
    advanced: { ignoreLocalEnv: !trustWorkspace },
    skills: {
      enabled: skills.length > 0,
      disabled: BUILT_IN_SKILLS.filter((name) => !skills.some((skill) => skill.name === name)),
    },
    // Otherwise a fetch shows only the first words of a prompt, which may name further addresses.
    experimental: { enableAgents: false, directWebFetch: true },
  };
}
