import { isDeepStrictEqual } from 'node:util';
import { changedRoute, envFrom } from '../agents/following.js';
import { defaultAuth, resolveConfig, type SessionConfig } from '../options/session-config.js';
import type { Services } from '../session/services.js';

/**
 * A session's config with the credential that its stored agent has now. An agent that has been removed leaves it the
 * one that it last had. So does one whose new credential is for somewhere else, and then there is a warning.
 */
export async function refreshCredential(
  config: SessionConfig,
  { directory, registry }: Pick<Services, 'directory' | 'registry'>,
): Promise<{ config: SessionConfig; warning?: string }> {
  const { adapter, options, capabilities } = config;
  const agent = options.storedAgent?.lendsAuth && (await directory.byId(options.storedAgent.id));
  if (!agent) return { config };
  const fresh = { auth: agent.auth ?? defaultAuth(capabilities), env: envFrom(agent, options) };
  if (isDeepStrictEqual(fresh, { auth: options.auth, env: options.env })) return { config };
  const moved = changedRoute(agent, options);
  if (!moved) return { config: await resolveConfig(adapter, { ...options, ...fresh }, registry) };
  return {
    config,
    warning: `The session keeps its old credential, since the agent's new one goes with another "${moved}".`,
  };
}
