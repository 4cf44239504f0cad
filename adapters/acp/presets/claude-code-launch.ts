import { randomUUID } from 'node:crypto';
import type { AgentHost, Auth, PermissionMode } from '../../../machines/contract/index.js';
import { findAskRule } from '../../claude/ask-rules.js';
import { type Configuration, configure } from '../../claude/configuration.js';
import { transcriptsIn } from '../../claude/conversation.js';
import { askRulesIn } from '../../claude/frames.js';
import { type Screen, screenOf, sourceFlags } from '../../claude/instructions.js';
import { ACCOUNT_SWITCH, ASKING_MODE, TOOLS } from '../../claude/launch.js';
import { branch } from '../../claude/open.js';
import { claudeOptions } from '../../claude/options.js';
import { hidingRules } from '../../claude/owner-rules.js';
import { readSkills } from '../../claude/skill-mentions.js';
import type { JsonRpc } from '../../shared/json-rpc.js';
import { unknownFlagsIn } from '../../shared/missing-features.js';
import { notesOnDenyRules } from '../deny-notes.js';
import type { Servers } from '../mcp-servers.js';
import { commandOf, type PresetSettings } from '../options.js';
import { FROM_HOST } from '../preload/names.js';
import type { Launch } from '../preset.js';
import { dialectIn, rawFramesFor } from './claude-code-dialect.js';
import { checkModeHolds, startGuard } from './claude-code-guard.js';
import { nativeServers, pluginsOf, usersServers } from './claude-code-tools.js';
import { installPreload } from './install-preload.js';
import { CLAUDE_ACP } from './programs.js';

type Owners = Configuration['owners'];

/** It is meant for a memory service, which is off. */
const KEY_VARIABLE = 'CLAUDE_CODE_MEMORY_API_TOKEN';

/** Prepares what a session's process needs. */
export async function prepareClaudeCode(settings: PresetSettings, host: AgentHost, servers: Servers): Promise<Launch> {
  const { cwd, auth, inheritMcpServers, systemPrompt = '' } = settings;
  const { files } = host;
  const configuration = await configure({ ...settings, providerOptions: claudeOptions.parse({}) }, host);
  const { folders, instructions } = configuration;
  await host.keepConversation(transcriptsIn(files, folders.config));
  const owners = withCredential({ ...configuration.owners, ...instructions.settings() }, auth);
  const env: Record<string, string> = {
    ...configuration.env,
    // A request does not say where a `cd` has led, so relative paths must keep meaning the workspace.
    CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1',
    // A fork reads the saved conversation as soon as a turn has ended.
    CLAUDE_CODE_EAGER_FLUSH: '1',
    // A new session begins in the mode `auto`, whose wording of Bash would last until a wake, which then lost the prompt cache.
    CLAUDE_CODE_THRIFTY_SONIC: '0',
  };
  if (settings.background) delete env.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS;
  const append = [...notesOnDenyRules(settings), ...instructions.ofUser, systemPrompt].join('\n\n').trim() || undefined;
  const program = { command: commandOf(settings) ?? CLAUDE_ACP.command, args: settings.providerOptions.args, env };
  const plugins = await pluginsOf(files, settings, host.skillsFolder);
  const users = await usersServers(files, cwd, folders);
  // The source `local` brings along what the user has saved for this folder.
  const keptOut = inheritMcpServers ? [] : Object.keys(users.local).filter((name) => !Object.hasOwn(servers, name));
  const options = {
    ...sdkOptions(settings, owners, plugins.length > 0, keptOut),
    settingSources: instructions.sources,
    projectConfigRoot: instructions.configRoot,
    disallowedTools: hidingRules(settings),
    plugins,
    mcpServers: { ...(inheritMcpServers && users.all), ...nativeServers(servers) },
  };
  const paramsWith = (flags: string[]): object => {
    // Skills are slash commands to Claude Code.
    const all = plugins.length > 0 ? flags : [...flags, '--disable-slash-commands'];
    const extraArgs = Object.fromEntries(all.map((flag) => [flag.slice(2), null]));
    const claudeCode = { options: { ...options, extraArgs }, emitRawSDKMessages: rawFramesFor(settings) };
    // With a snapshot, a resumed conversation keeps its first system prompt.
    return { _meta: { systemPrompt: { append, snapshot: false }, claudeCode } };
  };
  const guarded = { flags: sourceFlags(instructions), settings: owners };
  const verify = await startGuard(host, { ...program, installHint: CLAUDE_ACP.install }, settings, guarded);
  host.endDiagnosis?.((await verify()).billing);
  // The protocol's fork has no place for a prompt to stop at.
  const copyId = host.before && randomUUID();
  if (host.resume && copyId) await branch(host, host.resume, copyId, folders.config);
  const base = { cwd, home: folders.home };
  let screen: Screen | undefined;
  let askRules: string[] = [];
  let aliases: Map<string, string | undefined> | undefined;
  let checkMode: ((mode: PermissionMode) => void) | undefined;
  return {
    ...program,
    env: { ...env, ...(await installPreload(files, await host.tempDir(), 'claude-code', env)) },
    serverEnv: env,
    dialect: {
      ...dialectIn(
        base,
        await readSkills(
          files,
          plugins.map(({ path }) => path),
        ),
      ),
      prepareFor({ action }, rpc) {
        screen ??= screenOf(instructions, (more) => applySettings(rpc, more));
        return screen(action, base);
      },
      fullNameOf: (model) => aliases?.get(model),
      askRuleOf: (_, { name: tool, input, action }) =>
        askRules.length > 0 ? findAskRule(askRules, { tool, input, action }, base, files) : undefined,
    },
    mode: ASKING_MODE,
    branch: copyId,
    sessionParams: paramsWith(host.resume ? [ACCOUNT_SWITCH] : []),
    plainerParams: (refusal) => (unknownFlagsIn(refusal).includes(ACCOUNT_SWITCH) ? paramsWith([]) : undefined),
    async verify() {
      const { report, fullNames } = await verify();
      aliases = fullNames;
      askRules = askRulesIn(report);
      checkMode = (mode) => checkModeHolds(report, mode, settings.rules);
      checkMode(settings.permissions);
    },
    checkMode: (mode) => checkMode?.(mode),
  };
}

/** ACP has no call for this, so it goes through our preload. */
async function applySettings(rpc: JsonRpc, settings: object): Promise<void> {
  if ((await rpc.request(FROM_HOST.applySettings, settings)) !== true)
    throw new Error('Claude Code refused the settings.');
}

/**
 * The adapter passes no descriptor on, so the credential goes among the settings, which reach Claude Code over stdin.
 * It keeps both of these variables from its commands and servers, as it would not `ANTHROPIC_API_KEY`.
 */
function withCredential(owners: Owners, auth: Auth): Owners {
  if (typeof auth === 'string' || 'credential' in auth) return owners;
  if ('oauthToken' in auth) return { ...owners, env: { ...owners.env, CLAUDE_CODE_OAUTH_TOKEN: auth.oauthToken } };
  return {
    ...owners,
    apiKeyHelper: `printf %s "$${KEY_VARIABLE}"`,
    env: { ...owners.env, [KEY_VARIABLE]: auth.apiKey },
  };
}

/** Options of the Claude Agent SDK, which the adapter passes on. */
function sdkOptions(
  { trustWorkspace, background }: PresetSettings,
  owners: Owners,
  hasSkills: boolean,
  keptOut: string[],
): object {
  const tools = [...TOOLS.split(','), ...(hasSkills ? ['Skill'] : []), ...(background ? ['TaskStop'] : [])];
  return {
    tools,
    allowDangerouslySkipPermissions: false,
    verbatimPrompts: true,
    forwardSubagentText: true,
    strictMcpConfig: !trustWorkspace,
    // A conversation without a title gets one from a model call of its own.
    title: 'Reins',
    // An older adapter would have the next prompt guessed, in a model call after the turn has ended.
    promptSuggestions: false,
    settings: {
      ...owners,
      // An ask rule outranks allow rules, other modes and Claude Code's own idea of a harmless command.
      permissions: { ...owners.permissions, ask: [...tools, 'mcp__*'] },
      // A hook can answer a request before we see it.
      disableAllHooks: true,
      sandbox: { autoAllowBashIfSandboxed: false },
      disableClaudeAiConnectors: true,
      deniedMcpServers: keptOut.map((serverName) => ({ serverName })),
      disableBundledSkills: true,
      skillOverrides: { 'plugin-authoring': 'off' },
      // A skill's text can name commands to run as it loads.
      disableSkillShellExecution: true,
    },
  };
}
