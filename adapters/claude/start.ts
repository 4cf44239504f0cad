import { type AgentHost, HOST_TOOL_SERVER, type ModelInfo, ReinsError } from '../../machines/contract/index.js';
import { jsonLines } from '../shared/json-lines.js';
import { asLack, unknownFlagsIn } from '../shared/missing-features.js';
import { billingOf, checkAccount, checkLoadedSettings } from './billing-guard.js';
import { ControlChannel } from './channel.js';
import { configure } from './configuration.js';
import { parseDeltaLine } from './delta-line.js';
import { refuseBareMode } from './environment.js';
import { type Account, askRulesIn, fullNamesIn, Handshake, SettingsReport } from './frames.js';
import { HOST_SERVER_CONFIG } from './host-tools.js';
import { screenOf } from './instructions.js';
import {
  ACCOUNT_SWITCH,
  ASKING_MODE,
  buildArguments,
  buildSettings,
  CLAUDE_CODE,
  credentialByDescriptor,
  type Launch,
} from './launch.js';
import { connectServers, usersServers } from './mcp-servers.js';
import type { ClaudeSettings } from './options.js';
import { notesOnRules } from './owner-rules.js';
import type { Plugin } from './plugins.js';
import { ClaudeProcess } from './process.js';
import { readSkills } from './skill-mentions.js';

/** What all the processes of one session start with. */
export interface Setup {
  settings: ClaudeSettings;
  plugins: Plugin[];
  onNativeId(nativeId: string): void;
}

/** A process that has passed its checks. */
export interface Started {
  claude: ClaudeProcess;
  channel: ControlChannel;
  model: string;
  models: ModelInfo[];
  /** The full name of each alias, and of the `model` that it started with. */
  fullNames: Map<string, string | undefined>;
  /** Resolves when it has ended. */
  lost: Promise<ReinsError>;
  close(): Promise<void>;
}

/** Starts Claude Code, checks its handshake and connects its servers, all without a model call. */
export async function startClaude(setup: Setup, launch: Launch, host: AgentHost): Promise<Started> {
  const { settings, onNativeId } = setup;
  const { emit, callTool, beginTurn, files } = host;
  const { env, folders, owners, instructions } = await configure(settings, host);
  const users = await usersServers(files, settings, folders, instructions.sources);

  const channel = new ControlChannel(async (line) => (await spawned).write(line));
  const screen = screenOf(instructions, (more) => channel.request({ subtype: 'apply_flag_settings', settings: more }));
  // A plugin that loads whole runs its own code anyway.
  const skillReads = await readSkills(
    files,
    setup.plugins.flatMap(({ path, skipMcpDiscovery }) => (skipMcpDiscovery ? path : [])),
  );
  const listener = { emit, callTool, beginTurn, files, onNativeId, screen, skillReads };
  const claude = new ClaudeProcess(channel, settings, folders.home, listener);
  const spawned = host.spawn({
    command: settings.executable ?? CLAUDE_CODE.command,
    args: buildArguments(settings, launch, instructions),
    ...credentialByDescriptor(settings.auth, env),
    // At the end of its input, Claude Code takes a pending approval as refused and calls its model again.
    holdInput: true,
    installHint: CLAUDE_CODE.install,
    onLine: jsonLines((frame) => claude.receive(frame), emit, parseDeltaLine),
  });
  const owned = await spawned;
  const lost = owned.ended.then((error) => claude.fail(error));

  try {
    const request = {
      ...initialize(setup, instructions.ofUser),
      hooks: claude.hooks.atStart,
      settings: { ...buildSettings(settings, owners, Object.keys(users)), ...instructions.settings() },
      jsonSchema: launch.schema,
      mcpServers: settings.inheritMcpServers ? users : undefined,
    };
    const handshake = Handshake.safeParse(await channel.request(request)).data;
    const { models, fullNames, applied, account, askRules } = await check(channel, settings, handshake);
    host.endDiagnosis?.(billingOf(account), handshake?.claude_code_version);
    await connectServers(channel, settings);
    const model = launch.model ?? applied;
    claude.startedWith(model, askRules);
    fullNames.set(model, applied);
    return { claude, channel, model, models, fullNames, lost, close: () => owned.close() };
  } catch (error) {
    if (launch.hasAccountSwitch !== false && unknownFlagsIn(error).includes(ACCOUNT_SWITCH))
      return startClaude(setup, { ...launch, hasAccountSwitch: false }, host);
    const callers = Object.keys(settings.providerOptions.extraArgs ?? {}).map((name) => `--${name}`);
    throw claude.startupFailure ?? asLack(CLAUDE_CODE, error, callers);
  }
}

function initialize(
  { settings, plugins }: Setup,
  instructions: string[],
): { subtype: string; [field: string]: unknown } {
  return {
    subtype: 'initialize',
    appendSystemPrompt:
      [...notesOnRules(settings), ...instructions, settings.systemPrompt ?? ''].join('\n\n').trim() || undefined,
    // With a snapshot, a resumed conversation keeps its first system prompt and ignores this one.
    systemPromptSnapshot: false,
    agents: settings.providerOptions.agents,
    plugins,
    ...(settings.tools.length > 0 && {
      sdkMcpServers: [HOST_TOOL_SERVER],
      sdkMcpServerConfigs: { [HOST_TOOL_SERVER]: HOST_SERVER_CONFIG },
    }),
  };
}

/** Refuses a Claude Code that might not ask, or might bill another account. Gives what it has loaded. */
async function check(
  channel: ControlChannel,
  settings: ClaudeSettings,
  handshake: Handshake | undefined,
): Promise<Pick<Started, 'models' | 'fullNames'> & { applied: string; account: Account; askRules: string[] }> {
  const report = SettingsReport.safeParse(await channel.request({ subtype: 'get_settings' })).data;
  if (!report || handshake?.current_permission_mode !== ASKING_MODE || handshake.hooks_applied === false) {
    const cause = `Claude Code did not confirm its settings and its "${ASKING_MODE}" permission mode, so it may not ask`;
    throw new ReinsError('protocol', `${cause}. Update it with \`claude update\`, and check any managed settings.`);
  }
  for (const { source, settings: loaded } of report.sources) refuseBareMode(loaded.env, `The env block of ${source}`);
  checkLoadedSettings(settings.auth, report);
  checkAccount(settings, handshake.account);
  const models = (handshake.models ?? []).map(({ value: id, displayName: label }) => ({
    id,
    label,
    isDefault: id === 'default',
  }));
  const fullNames = fullNamesIn(handshake);
  return { models, fullNames, applied: report.applied.model, account: handshake.account, askRules: askRulesIn(report) };
}
