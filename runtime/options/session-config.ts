import { realpath, stat } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { z } from 'zod';
import { callerEnv, credentialsIn, inheritedEnv } from '../../adapters/environment.js';
import type { Adapter, AgentSettings } from '../../machines/adapter.js';
import { type Capabilities, capabilitiesOf } from '../../machines/capabilities.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import { DEFAULT_TIMEOUTS } from '../../machines/timeouts.js';
import type { Registry } from '../registry.js';
import type { HostTool } from '../tools/tool.js';
import { launchableServers, resolveMcpServers } from './mcp-servers.js';
import { defined, parse } from './parse.js';
import type { SessionOptions } from './session-options.js';
import { absoluteSkills, loadSkills } from './skills.js';

/** A session's options with every default filled in and every path made absolute, so that they mean the same later. */
export type ResolvedOptions = SessionOptions &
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
export async function resolveConfig(
  adapter: Adapter,
  given: SessionOptions,
  registry: Registry,
): Promise<SessionConfig> {
  const capabilities = capabilitiesOf(adapter);
  const mcpServers = resolveMcpServers(given.mcpServers);
  const options: ResolvedOptions = {
    permissions: 'allow-reads',
    trustWorkspace: false,
    auth: capabilities.subscriptionGuard === 'unsupported' ? 'inherit' : 'subscription',
    inheritEnv: true,
    storeFailure: 'degrade',
    eventBufferSize: 1_000,
    completedTurnCacheSize: 1_000,
    maxFrameBytes: 64 << 20,
    ...given,
    mcpServers,
    ...(given.skills && { skills: absoluteSkills(given.skills) }),
    env: callerEnv(given.env ?? {}, process.env),
    cwd: await resolveFolder(given.cwd ?? '.'),
    // A relative path is the host's. The workspace must not get to supply the program.
    ...(given.executable?.includes(sep) && { executable: resolve(given.executable) }),
  };
  refuseUnsupported(adapter.kind, capabilities, options);
  const tools = registry.tools(options.tools);

  const { cwd, model, systemPrompt, permissions, trustWorkspace, auth, executable } = options;
  const unset = Object.keys(options.env).filter((name) => options.env[name] === undefined);
  const native = z.object({ providerOptions: adapter.providerOptions ?? z.strictObject({}) });
  const settings: AgentSettings = {
    cwd,
    model,
    systemPrompt,
    permissions,
    trustWorkspace,
    auth,
    executable,
    mcpServers: launchableServers(mcpServers),
    inheritMcpServers: options.inheritMcpServers ?? false,
    tools: [...tools.values()].map(({ definition }) => definition),
    ...(await loadSkills(options.skills ?? [], adapter.skillBundleMarker)),
    background: options.background ?? false,
    env: defined(options.env) as Record<string, string>,
    maxFrameBytes: options.maxFrameBytes,
    inheritedEnv: options.inheritEnv ? inheritedEnv(process.env, unset) : {},
    timeouts: { ...DEFAULT_TIMEOUTS, ...defined(options.timeouts ?? {}) },
    ...parse(native, { providerOptions: options.providerOptions ?? {} }, `options for "${adapter.kind}"`),
  };
  adapter.check?.(settings);
  return { adapter, capabilities, options, tools, settings, credentials: credentialsIn(settings) };
}

function refuseUnsupported(kind: string, capabilities: Capabilities, options: ResolvedOptions): void {
  const { mcpServers = {}, skills = [], tools = [] } = options;
  const needs: [feature: keyof Capabilities, needed: boolean, refusal: string][] = [
    ['resume', options.resume !== undefined, 'cannot continue a conversation, so "resume" is refused'],
    ['fork', options.fork === true, 'cannot branch a conversation, so "fork" is refused'],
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
