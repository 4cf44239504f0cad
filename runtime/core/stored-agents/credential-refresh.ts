import { isDeepStrictEqual } from 'node:util';
import { callerEnv } from '../../../adapters/shared/environment.js';
import type { AgentEventData } from '../../../machines/contract/index.js';
import { defined } from '../options/parse.js';
import { defaultAuth, resolveConfig, type SessionConfig } from '../options/session-config.js';
import { mergeOptions, type SessionOptions } from '../options/session-options.js';
import type { KeptOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';

// How a session follows its stored agent's credential, which must go only where it was saved to go.

type Defaults = Partial<KeptOptions>;

/** Lays a session's options over others. One that is given a credential of its own no longer follows its agent's. */
export function overriding(base: Defaults, over: SessionOptions): KeptOptions {
  const { storedAgent } = base;
  if (!storedAgent) return mergeOptions(base, over);
  const { env = {}, providerOptions = {}, seed, executor, model } = over;
  const own = new Set([
    ...(storedAgent.own ?? []),
    ...Object.keys(defined({ seed, executor, model })),
    ...Object.keys(env).map((name) => `env.${name}`),
    ...Object.keys(defined(providerOptions)).map((name) => `providerOptions.${name}`),
  ]);
  const lendsAuth = storedAgent.lendsAuth && over.auth === undefined;
  return { ...mergeOptions(base, over), storedAgent: { ...storedAgent, lendsAuth, own: [...own] } };
}

/**
 * A session's config with the credential that its stored agent has now. An agent that has been removed leaves it the
 * one that it last had. So does one whose new credential is for somewhere else. A warning tells of any change, taken or not.
 */
export async function refreshCredential(
  config: SessionConfig,
  { directory, registry }: Pick<Services, 'directory' | 'registry'>,
): Promise<{ config: SessionConfig; warning?: AgentEventData['warning'] }> {
  const { adapter, options, capabilities } = config;
  const agent = options.storedAgent?.lendsAuth && (await directory.byId(options.storedAgent.id));
  if (!agent) return { config };
  const fresh = { auth: agent.auth ?? defaultAuth(capabilities), env: envFrom(agent, options) };
  const resolved = { ...fresh, env: callerEnv(fresh.env, process.env) };
  if (isDeepStrictEqual(resolved, { auth: options.auth, env: options.env })) return { config };
  const moved = changedRoute(agent, options);
  if (moved) return { config, warning: credentialKept(`the agent's new one goes with another "${moved}".`) };
  const message = `The agent "${options.agent}" has been changed, and the session now uses its new credential and variables.`;
  const changed = await resolveConfig(adapter, { ...options, ...fresh }, registry);
  return { config: changed, warning: { code: 'credential_changed', message } };
}

/** The warning that a session does not follow its agent's credential. */
export function credentialKept(reason: string): AgentEventData['warning'] {
  return { code: 'credential_kept', message: `The session keeps its old credential, since ${reason}` };
}

/** The agent's variables as they are now, under the session's own. Its home stays, as that has its conversation. */
function envFrom(agent: Defaults, session: KeptOptions): NodeJS.ProcessEnv {
  const { HOME: _, ...ofAgent } = agent.env ?? {};
  const { HOME } = session.env ?? {};
  return { ...ofAgent, ...(HOME !== undefined && { HOME }), ...ownOf(session, 'env') };
}

/** An option that can say where a credential goes, and that the agent has changed since the session took it. */
function changedRoute(agent: Defaults, session: KeptOptions): string | undefined {
  const routeOf = ({ seed, executor, model, providerOptions }: Defaults): Record<string, unknown> => ({
    seed,
    executor,
    // The provider, in a name such as `provider/model`.
    model: /^(.+?)\//.exec(model ?? '')?.[1],
    providerOptions: { ...providerOptions, ...ownOf(session, 'providerOptions') },
  });
  const [now, before] = [routeOf(agent), routeOf(session)];
  return Object.keys(now).find(
    (name) => !session.storedAgent?.own?.includes(name) && !isDeepStrictEqual(now[name], before[name]),
  );
}

function ownOf(session: KeptOptions, group: 'env' | 'providerOptions'): object {
  const entries = Object.entries(session[group] ?? {});
  return Object.fromEntries(entries.filter(([name]) => session.storedAgent?.own?.includes(`${group}.${name}`)));
}
