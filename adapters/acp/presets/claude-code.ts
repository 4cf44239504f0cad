import { checkAuthOptions, checkStateFiles } from '../../claude/billing-guard.js';
import { buildEnvironment, foldersOf, refuseBareMode } from '../../claude/environment.js';
import { claudeAdapter } from '../../claude/index.js';
import { CLAUDE_INSTRUCTIONS } from '../../claude/instructions.js';
import { ASKING_MODE, TOOLS } from '../../claude/launch.js';
import { claudeOptions } from '../../claude/options.js';
import { loadInstructions } from '../../instructions.js';
import { commandOf, type PresetOptions, type PresetSettings, presetOptions } from '../options.js';
import type { Preset } from '../preset.js';
import { dialectIn, rawFramesFor } from './claude-code-dialect.js';
import { startGuard } from './claude-code-guard.js';
import { nativeServers, PLUGIN_MANIFEST, pluginsOf, usersServers } from './claude-code-tools.js';

const COMMAND = 'claude-agent-acp';
const INSTALL = 'npm install -g @agentclientprotocol/claude-agent-acp@latest';

/** Claude Code behind its ACP adapter, which brings its own copy of the CLI. */
export const claudeCode: Preset<PresetOptions> = {
  kind: 'acp:claude-code',
  program: { label: COMMAND, command: COMMAND, tested: '0.117.1', minimum: '0.117.1', install: INSTALL },
  credentials: claudeAdapter.credentials,
  home: claudeAdapter.home,
  capabilities: {
    resume: 'native',
    fork: 'native',
    permissions: 'native',
    confinedReads: 'native',
    denyReason: 'unsupported',
    questions: 'native',
    turnModel: 'native',
    listModels: 'native',
    systemPrompt: 'native',
    images: 'native',
    steer: 'native',
    hostTools: 'native',
    mcp: 'native',
    skills: 'native',
    subagents: 'native',
    background: 'native',
    usage: 'native',
    subscriptionGuard: 'native',
  },
  skillBundleMarker: PLUGIN_MANIFEST,
  settingsNames: claudeAdapter.settingsNames,
  providerOptions: presetOptions,
  check(settings) {
    checkAuthOptions(settings);
    refuseBareMode(settings.env, 'The env option');
  },
  async prepare(settings, host, servers) {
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
    const program = { command: commandOf(settings) ?? COMMAND, args: settings.providerOptions.args, env };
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
    const verify = await startGuard(host, { ...program, installHint: INSTALL }, auth, settingSources);
    host.endDiagnosis?.(await verify());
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
  },
};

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
