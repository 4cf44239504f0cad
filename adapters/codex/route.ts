import { apiKeyOf, type Environment } from './environment.js';
import type { CodexSettings } from './options.js';
import type { NativeConfig } from './replies.js';

/** What Reins gives Codex to pay with, over what Codex finds by itself. */
export interface Route {
  key?: string;
  /** Where the key goes. An address that was meant for a key must not get a plan's token. */
  address?: string;
  /** The caller's key for the user's own provider, where the `.env` file in Codex's folder would replace it. */
  providerKey?: string;
}

/** That file cannot set a variable of this prefix. */
export const PROVIDER_KEY = 'CODEX_REINS_PROVIDER_KEY';

/** The route that the options alone decide. The bare CLI ignores `OPENAI_BASE_URL`, so only the caller's counts. */
export function chosenRoute({ auth, env: given }: CodexSettings, env: Environment): Route {
  const key = apiKeyOf(auth, env);
  return { key, address: (key && given.OPENAI_BASE_URL) || undefined };
}

/**
 * Under `auth: 'inherit'`, the route for which a started Codex must be started again, if there is one. `env` is what
 * that Codex has. `OPENAI_API_KEY` serves only where the bare CLI would have nothing to pay with.
 */
export function betterRoute(
  settings: CodexSettings,
  env: Environment,
  config: NativeConfig,
  isLoggedOut: boolean,
): Route | undefined {
  if (settings.auth !== 'inherit') return undefined;
  const given = settings.env;
  const name = config.model_providers?.[config.model_provider ?? '']?.env_key;
  if (name && given[name] && given[name] !== env[name]) return { providerKey: given[name] };
  const key = given.OPENAI_API_KEY || env.OPENAI_API_KEY;
  if (!isLoggedOut || !key) return undefined;
  return { key, address: given.OPENAI_BASE_URL || config.openai_base_url || env.OPENAI_BASE_URL || undefined };
}

/** The thread's settings for a route. */
export function routeConfig({ address, providerKey }: Route, provider: string): object {
  return {
    openai_base_url: address,
    ...(providerKey && { model_providers: { [provider]: { env_key: PROVIDER_KEY } } }),
  };
}
