import { realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { resolve, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { agentEnv, callerEnv, credentialsIn, inheritedEnv } from '../../../adapters/shared/environment.js';
import type { Adapter, AgentSettings, Auth, Capabilities } from '../../../machines/contract/index.js';
import {
  capabilitiesOf,
  DEFAULT_TIMEOUTS,
  listRules,
  messageOf,
  ReinsError,
} from '../../../machines/contract/index.js';
import { checkRules } from '../rules/check-rules.js';
import type { Registry } from '../stored-agents/registry.js';
import type { HostTool } from '../tools/tool.js';
import { checkBudget } from './budget-options.js';
import { launchableServers, resolveMcpServers } from './mcp-servers.js';
import { parseProviderOptions } from './native-options.js';
import { defined } from './parse.js';
import type { SessionOptions } from './session-options.js';
import { absoluteSkills, loadSkills } from './skills.js';
import type { KeptOptions } from './stored-options.js';
import { checkWorkspaceOptions, isRemote, portAccessOf, resolvePaths } from './workspace-options.js';

/** A session's options with every default filled in and every path made absolute, so that they mean the same later. */
export type ResolvedOptions = KeptOptions &
  Required<
    Pick<
      SessionOptions,
      | 'cwd'
      | 'env'
      | 'permissions'
      | 'trustWorkspace'
      | 'auth'
      | 'inheritEnv'
      | 'storeFailure'
      | 'eventBufferSize'
      | 'completedTurnCacheSize'
      | 'maxFrameBytes'
    >
  >;

/** All that a session runs with. */
export interface SessionConfig {
  adapter: Adapter;
  capabilities: Capabilities;
  options: ResolvedOptions;
  /** The host tools that it was granted, by name. */
  tools: ReadonlyMap<string, HostTool>;
  settings: AgentSettings;
  /** The credentials that the agent is given, which are redacted wherever they come back. */
  credentials: string[];
}

/** Applies the defaults, and refuses whatever the adapter or the machine cannot honour. It starts nothing. */
export async function resolveConfig(adapter: Adapter, given: KeptOptions, registry: Registry): Promise<SessionConfig> {
  const capabilities = capabilitiesOf(adapter);
  checkWorkspaceOptions(adapter, given);
  const options: ResolvedOptions = {
    permissions: 'allow-reads',
    trustWorkspace: false,
    auth: defaultAuth(capabilities),
    inheritEnv: true,
    storeFailure: 'degrade',
    eventBufferSize: 1_000,
    completedTurnCacheSize: 1_000,
    maxFrameBytes: 64 << 20,
    ...given,
    ...(await absoluteOptions(given)),
    env: callerEnv(given.env ?? {}, process.env),
  };
  refuseUnsupported(adapter.kind, capabilities, options);
  checkBudget(adapter, options.budget ?? options.agentBudget?.budget);
  const tools = registry.tools(options.tools);

  const { cwd, model, systemPrompt, permissions, trustWorkspace, auth, executable } = options;
  const variables = { ...inheritedEnv(process.env, []), ...options.env };
  const mcp = launchableServers(options.mcpServers, variables, serversFolder(options));
  const settings: AgentSettings = {
    cwd,
    home: homedir(),
    privatePaths: [],
    deniedPaths: [],
    ports: portAccessOf(options.executor),
    model,
    systemPrompt,
    permissions,
    rules: listRules(options.rules),
    trustWorkspace,
    auth,
    executable,
    mcpServers: mcp.servers,
    inheritMcpServers: options.inheritMcpServers ?? false,
    tools: [...tools.values()].map(({ definition }) => definition),
    ...(await loadSkills(options.skills ?? [], adapter)),
    background: options.background ?? false,
    env: defined(options.env) as Record<string, string>,
    maxFrameBytes: options.maxFrameBytes,
    inheritedEnv: isRemote(options.executor) ? {} : inheritedBy(options, process.env),
    timeouts: { ...DEFAULT_TIMEOUTS, ...defined(options.timeouts ?? {}) },
    providerOptions: parseProviderOptions(
      adapter.providerOptions,
      options.providerOptions ?? {},
      `options for "${adapter.kind}"`,
    ),
  };
  checkRules(adapter, settings.rules);
  adapter.check?.(settings);
  const credentials = [...credentialsIn(settings), ...mcp.secrets, ...(adapter.secrets ?? [])];
  return { adapter, capabilities, options, tools, settings, credentials };
}

/** Throws for an option in the adapter's `refuses`. It takes what a caller set, since stored options hold defaults too. */
export function refuseOptions({ kind, refuses }: Adapter, given: object): void {
  // Merging leaves an empty object where nothing was set.
  const set = Object.entries(defined(given)).filter(([, value]) => !isDeepStrictEqual(value, {}));
  const names = set.filter(([name]) => refuses?.options.includes(name)).map(([name]) => `"${name}"`);
  if (names.length > 0)
    throw new ReinsError('unsupported', `"${kind}" takes no ${names.join(' or ')}. ${refuses?.instead}`);
}

/** The `auth` of a session that sets none. */
export function defaultAuth({ subscriptionGuard }: Capabilities): Auth {
  return subscriptionGuard === 'unsupported' ? 'inherit' : 'subscription';
}

/** The options that name paths, as they are stored. A relative path is the host's, never the workspace's. */
export async function absoluteOptions(given: Partial<KeptOptions>): Promise<Partial<KeptOptions> & { cwd: string }> {
  const { cwd = '.', skills, executable, mcpServers, executor } = given;
  const remote = isRemote(executor);
  return {
    cwd: remote ? resolve(cwd) : await resolveFolder(cwd),
    mcpServers: resolveMcpServers(mcpServers, serversFolder(given)),
    ...(skills && { skills: absoluteSkills(skills) }),
    ...(executable?.includes(sep) && { executable: resolve(executable) }),
    ...resolvePaths(given),
  };
}

/** The variables of the place where it runs that a session's agent gets, less any named in `dropped`. */
export function inheritedBy(
  { env, inheritEnv }: Pick<ResolvedOptions, 'env' | 'inheritEnv'>,
  from: NodeJS.ProcessEnv,
  dropped: readonly string[] = [],
): AgentSettings['inheritedEnv'] {
  const unset = Object.keys(env).filter((name) => env[name] === undefined);
  return agentEnv(inheritEnv ? from : {}, [...unset, ...dropped]);
}

function serversFolder({ executor }: Partial<KeptOptions>): string {
  return isRemote(executor) ? sep : process.cwd();
}

function refuseUnsupported(kind: string, capabilities: Capabilities, options: ResolvedOptions): void {
  const { mcpServers = {}, skills = [], tools = [] } = options;
  const needs: [feature: keyof Capabilities, needed: boolean, refusal: string][] = [
    ['resume', options.resume !== undefined, 'cannot continue a conversation, so "resume" is refused'],
    ['fork', options.fork === true, 'cannot branch a conversation, so "fork" is refused'],
    ['storeConversation', options.storeConversation === true, 'cannot give its conversation to "storeConversation"'],
    ['mcp', Object.keys(mcpServers).length > 0, 'takes no "mcpServers"'],
    ['mcp', options.inheritMcpServers === true, 'has no MCP servers, so "inheritMcpServers" is refused'],
    ['skills', absoluteSkills(skills).some(({ enabled = true }) => enabled), 'takes no "skills"'],
    ['hostTools', tools.length > 0, 'takes no host "tools"'],
    ['background', options.background === true, 'does no "background" work'],
    ['systemPrompt', options.systemPrompt !== undefined, 'takes no "systemPrompt". Put it in the prompt'],
    ['permissions', options.permissions !== 'allow-all', 'cannot be made to ask, so "permissions" must be allow-all'],
    [
      'subscriptionGuard',
      options.auth === 'subscription',
      `cannot prove how it is billed. Set "auth" to 'inherit' or a key`,
    ],
  ];
  const unmet = needs.find(([feature, needed]) => needed && capabilities[feature] === 'unsupported');
  if (unmet) throw new ReinsError('unsupported', `"${kind}" ${unmet[2]}.`);
}

/** The real path of a workspace. */
export async function resolveFolder(cwd: string): Promise<string> {
  const refuse = (reason: string, cause?: unknown): ReinsError =>
    new ReinsError('invalid_options', `The folder ${resolve(cwd)} ("cwd") ${reason}.`, { cause });
  const path = await realpath(cwd).catch((error: NodeJS.ErrnoException) => {
    throw refuse(error.code === 'ENOENT' ? 'does not exist' : `cannot be reached: ${messageOf(error)}`, error);
  });
  if (!(await stat(path)).isDirectory()) throw refuse('is not a folder');
  return path;
}
