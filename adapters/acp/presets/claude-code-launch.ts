import type { AgentHost } from '../../../machines/adapter.js';
import { checkStateFiles } from '../../claude/billing-guard.js';
import { buildEnvironment, foldersOf } from '../../claude/environment.js';
import { CLAUDE_INSTRUCTIONS } from '../../claude/instructions.js';
import { ASKING_MODE, TOOLS } from '../../claude/launch.js';
import { claudeOptions } from '../../claude/options.js';
import { loadInstructions } from '../../instructions.js';
import type { Servers } from '../mcp-servers.js';
import { commandOf, type PresetSettings } from '../options.js';
import type { Launch } from '../preset.js';
import { dialectIn, rawFramesFor } from './claude-code-dialect.js';
import { startGuard } from './claude-code-guard.js';
import { nativeServers, pluginsOf, usersServers } from './claude-code-tools.js';
import { CLAUDE_ACP } from './programs.js';

/** Prepares what a session's process needs. */
export async function prepareClaudeCode(settings: PresetSettings, host: AgentHost, servers: Servers): Promise<Launch> {
  const { cwd, auth, trustWorkspace, inheritMcpServers, systemPrompt = '' } = settings;
  const env: Record<string, string> = {
    ...buildEnvironment({ ...settings, providerOptions: claudeOptions.parse({}) }),
    // A request does not say where a `cd` has led, so relative paths must keep meaning the workspace.
    CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1',
    // A fork reads the saved conversation as soon as a turn has ended.
    CLAUDE_CODE_EAGER_FLUSH: '1',
  };
  if (settings.background) delete env.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS;
  const { files } = host;
  const folders = foldersOf(env, settings);
  await checkStateFiles(files, auth, folders);
  const instructions = trustWorkspace ? [] : await loadInstructions(files, cwd, CLAUDE_INSTRUCTIONS);
  const append = [...instructions, systemPrompt].join('\n\n').trim() || undefined;
  const program = { command: commandOf(settings) ?? CLAUDE_ACP.command, args: settings.providerOptions.args, env };
  const settingSources = trustWorkspace ? ['project', 'local'] : [];
  const plugins = await pluginsOf(files, settings, host.skillsFolder);
  const users = await usersServers(files, cwd, folders);
  // The source `local` brings along what the user has saved for this folder.
  const keptOut = inheritMcpServers ? [] : Object.keys(users.local).filter((name) => !Object.hasOwn(servers, name));
  const options = {
    ...sdkOptions(settings, plugins.length > 0, keptOut),
    settingSources,
    plugins,
    mcpServers: { ...(inheritMcpServers && users.all), ...nativeServers(servers) },
  };
  // The guard is a second Claude Code, and under 'inherit' there is nothing for it to refuse.
  const isGuarded = auth !== 'inherit' || host.endDiagnosis !== undefined;
  const verify = isGuarded
    ? await startGuard(host, { ...program, installHint: CLAUDE_ACP.install }, auth, settingSources)
    : undefined;
  if (verify) host.endDiagnosis?.(await verify());
  return {
    ...program,
    dialect: dialectIn({ cwd, home: folders.home }),
    mode: ASKING_MODE,
    // With a snapshot, a resumed conversation keeps its first system prompt.
    sessionParams: {
      _meta: {
        systemPrompt: { append, snapshot: false },
        claudeCode: { options, emitRawSDKMessages: rawFramesFor(settings) },
      },
    },
    verify,
  };
}

/** Options of the Claude Agent SDK, which the adapter passes on. */
function sdkOptions({ trustWorkspace, background }: PresetSettings, hasSkills: boolean, keptOut: string[]): object {
  const tools = [...TOOLS.split(','), ...(hasSkills ? ['Skill'] : []), ...(background ? ['TaskStop'] : [])];
  return {
    tools,
    allowDangerouslySkipPermissions: false,
    verbatimPrompts: true,
    forwardSubagentText: true,
    strictMcpConfig: !trustWorkspace,
    // A conversation without a title gets one from a model call of its own.
    title: 'Reins',
    // Skills are slash commands to Claude Code.
    extraArgs: { ...(!hasSkills && { 'disable-slash-commands': null }), 'allow-account-switch': null },
    settings: {
      // An ask rule outranks allow rules, other modes and Claude Code's own idea of a harmless command.
      permissions: { ask: [...tools, 'mcp__*'] },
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
