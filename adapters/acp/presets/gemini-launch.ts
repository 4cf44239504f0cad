import { z } from 'zod';
import { type AgentEvent, type AgentHost, HOST_TOOL_SERVER } from '../../../machines/contract/index.js';
import { lackInHelp } from '../../shared/missing-features.js';
import { passesThrough } from '../../shared/workspace-paths.js';
import { describeByKind, type ToolUse } from '../actions.js';
import type { ToolCall } from '../frames.js';
import type { Servers } from '../mcp-servers.js';
import type { PresetSettings } from '../options.js';
import { commandOf } from '../options.js';
import { FROM_HOST, outputFolderOf } from '../preload/names.js';
import type { Dialect, Launch } from '../preset.js';
import { askRuleFor } from './gemini-ask-rules.js';
import { checkExactId, copyConversation, guardLoad } from './gemini-conversation.js';
import { buildEnvironment, buildHome } from './gemini-home.js';
import { checkKeyIsUsed, failure, keyLogin, loggedOut } from './gemini-login.js';
import { checkServersLoad, literalServers, withoutSecrets } from './gemini-mcp-servers.js';
import { modeGuard, readOtherSettings } from './gemini-policy.js';
import { stepReader } from './gemini-steps.js';
import { installPreload } from './install-preload.js';
import { GEMINI } from './programs.js';

const McpMeta = z.object({ 'gemini-cli': z.object({ mcp: z.object({ server_name: z.string() }) }) });
const Quota = z.object({
  _meta: z.object({ quota: z.object({ model_usage: z.array(z.object({ model: z.string() })) }) }),
});

/** Each step names the model that made it, and is priced by that. The dearest model behind an alias prices one that does not. */
const ALIASES = new Map([
  ...['auto', 'auto-gemini-3', 'pro'].map((alias) => [alias, 'gemini-3.1-pro-preview'] as const),
  ['auto-gemini-2.5', 'gemini-2.5-pro'],
  ['flash', 'gemini-3.5-flash'],
  ['flash-lite', 'gemini-3.5-flash-lite'],
]);

const DIALECT: Dialect = {
  label: 'Gemini CLI',
  failure,
  describe,
  retryIn,
  isOutputOf: (sessionId, path) => passesThrough(path, outputFolderOf(sessionId)),
  fullNameOf: (model) => ALIASES.get(model),
  // A revoked Google login starts a login flow, which would read our frames as the user's code.
  failureIn: (line) =>
    !line.startsWith('{') && line.includes('visit the following URL to authorize') ? loggedOut() : undefined,
  hidesEmptyAnswers: true,
  // An alias leaves the choice to Gemini CLI.
  substituteIn: (reply, asked) =>
    asked.startsWith('gemini-')
      ? Quota.safeParse(reply).data?._meta.quota.model_usage.find(({ model }) => !model.startsWith(asked))?.model
      : undefined,
  repliesLast: true,
  closing: FROM_HOST.closing,
  preload: {},
};

/** Prepares what a session's process needs. */
export async function prepareGemini(
  settings: PresetSettings,
  host: AgentHost,
  { [HOST_TOOL_SERVER]: toolServer, ...servers }: Servers,
): Promise<Launch> {
  const { resume, fork, files } = host;
  if (resume) checkExactId(resume.nativeId);
  const others = await readOtherSettings(files, settings);
  checkServersLoad(others, settings);
  checkKeyIsUsed(others, settings);
  const checkMode = await modeGuard(files, others, settings);
  checkMode(settings.permissions);
  const home = await host.tempDir();
  const { policies, settingsFile, rules, billing } = await buildHome(host, home, settings, others, toolServer);
  const env = buildEnvironment(home, settings);
  // The flags replace any other policy paths in a trusted repository's settings.
  const own = ['--acp', '--approval-mode=default', `--policy=${policies}`, `--admin-policy=${policies}`];
  const command = commandOf(settings) ?? GEMINI.command;
  const flags = own.map((argument) => argument.replace(/=.*/s, ''));
  const findLack: Launch['findLack'] = () => lackInHelp(host, GEMINI, { command, env }, flags);
  if (host.endDiagnosis) {
    // Gemini CLI saves a conversation as soon as it starts, so a diagnosis only reads its help.
    const lack = await findLack();
    if (lack) throw lack;
    host.endDiagnosis(billing());
  }
  const branch = resume && fork ? await copyConversation(files, home, resume.nativeId, host.before) : undefined;
  const checkLoad = resume && (await guardLoad(files, home, branch ?? resume.nativeId));
  return {
    command,
    findLack,
    args: [...settings.providerOptions.args, ...own],
    env: { ...env, ...(await installPreload(files, home, 'gemini', env)) },
    checkMode,
    verify: () => Promise.all([files.remove(settingsFile), checkLoad?.()]),
    login: keyLogin(settings),
    dialect: {
      ...DIALECT,
      extension: stepReader(),
      askRuleOf: (call, use) => askRuleFor(rules, call, use, settings.cwd, serverOf(call)),
      isHarmless: (call) => toolServer !== undefined && serverOf(call) === HOST_TOOL_SERVER,
    },
    servers: literalServers(servers),
    serverEnv: withoutSecrets(env),
    branch,
  };
}

/** Gemini CLI sends no name and no input. The name is in the id, and a command or a URL in the title. */
function describe(call: ToolCall): ToolUse {
  const { toolCallId, kind, title = '', content } = call;
  const name = /^(.+)__/.exec(toolCallId)?.[1];
  const details = content?.find((item) => item.content?.text)?.content?.text;
  const url = /^Fetching content from: (.+)/s.exec(title)?.[1];
  const rawInput = kind === 'execute' ? { command: title, details } : { title, details, url };
  const use = describeByKind({ ...call, name, rawInput });
  // It files a search of the web under the same kind as one of the workspace.
  return name === 'google_web_search' ? { ...use, action: { type: 'network' } } : use;
}

/** An older release names the server only in the title. The id shows that this is no command in those words. */
function serverOf({ _meta, title = '', toolCallId }: ToolCall): string | undefined {
  const [, tool, server] = /^(\S+) \((\S+) MCP Server\)$/.exec(title) ?? [];
  const inTitle = toolCallId.startsWith(`mcp_${server}_${tool}__`) ? server : undefined;
  return McpMeta.safeParse(_meta).data?.['gemini-cli'].mcp.server_name ?? inTitle;
}

function retryIn(thought: string): AgentEvent[] | undefined {
  // This follows the notice of the same retry.
  if (thought.startsWith('_[Stream interrupted.')) return [];
  const [, attempt, most, reason, seconds] = /^\[Retry (\d+)\/(\d+)\] (.*)\. Retrying in (\d+)s/s.exec(thought) ?? [];
  if (reason === undefined) return undefined;
  const data = { attempt: Number(attempt), maxAttempts: Number(most), delayMs: Number(seconds) * 1000, reason };
  return [{ type: 'retry', data }];
}
