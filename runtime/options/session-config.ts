import { realpath, stat } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { z } from 'zod';
import { callerEnv, credentialsIn, inheritedEnv } from '../../adapters/environment.js';
import type { Adapter, AgentSettings, Capabilities } from '../../machines/adapter.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import { DEFAULT_TIMEOUTS } from '../../machines/timeouts.js';
import { defined, parse } from './parse.js';
import type { SessionOptions } from './session-options.js';

/** A session's options with every default filled in and every path made absolute, so that they mean the same later. */
export type ResolvedOptions = SessionOptions & { env: Record<string, string> } & Required<
    Pick<
      SessionOptions,
      | 'cwd'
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
  options: ResolvedOptions;
  settings: AgentSettings;
  /** The credentials that the agent is given, which are redacted wherever they come back. */
  credentials: string[];
}

/** Applies the defaults, and refuses whatever the adapter or the machine cannot honour. It starts nothing. */
export async function resolveConfig(adapter: Adapter, given: SessionOptions): Promise<SessionConfig> {
  const options: ResolvedOptions = {
    permissions: 'allow-reads',
    trustWorkspace: false,
    auth: supports(adapter, 'subscriptionGuard') ? 'subscription' : 'inherit',
    inheritEnv: true,
    storeFailure: 'degrade',
    eventBufferSize: 1_000,
    completedTurnCacheSize: 1_000,
    maxFrameBytes: 64 << 20,
    ...given,
    env: callerEnv(given.env ?? {}, process.env),
    cwd: await resolveFolder(given.cwd ?? '.'),
    // A relative path is the host's. The workspace must not get to supply the program.
    ...(given.executable?.includes(sep) && { executable: resolve(given.executable) }),
  };
  refuseUnsupported(adapter, options);

  const { cwd, model, systemPrompt, permissions, trustWorkspace, auth, executable } = options;
  const native = z.object({ providerOptions: adapter.providerOptions ?? z.strictObject({}) });
  const settings: AgentSettings = {
    cwd,
    model,
    systemPrompt,
    permissions,
    trustWorkspace,
    auth,
    executable,
    env: options.env,
    maxFrameBytes: options.maxFrameBytes,
    inheritedEnv: options.inheritEnv ? inheritedEnv(process.env) : {},
    timeouts: { ...DEFAULT_TIMEOUTS, ...defined(options.timeouts ?? {}) },
    ...parse(native, { providerOptions: options.providerOptions ?? {} }, `options for "${adapter.kind}"`),
  };
  adapter.check?.(settings);
  return { adapter, options, settings, credentials: credentialsIn(settings) };
}

/** Whether an adapter declares a feature. One that it does not mention is unsupported. */
export function supports(adapter: Adapter, feature: keyof Capabilities): boolean {
  return (adapter.capabilities[feature] ?? 'unsupported') !== 'unsupported';
}

function refuseUnsupported(adapter: Adapter, options: ResolvedOptions): void {
  const needs: [feature: keyof Capabilities, needed: boolean, refusal: string][] = [
    ['resume', options.resume !== undefined, 'cannot continue a conversation, so "resume" is refused'],
    ['systemPrompt', options.systemPrompt !== undefined, 'takes no "systemPrompt". Put it in the prompt'],
    ['permissions', options.permissions !== 'allow-all', 'cannot be made to ask, so "permissions" must be allow-all'],
    [
      'subscriptionGuard',
      options.auth === 'subscription',
      `cannot prove how it is billed. Set "auth" to 'inherit' or a key`,
    ],
  ];
  const unmet = needs.find(([feature, needed]) => needed && !supports(adapter, feature));
  if (unmet) throw new ReinsError('unsupported', `"${adapter.kind}" ${unmet[2]}.`);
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
