import { z } from 'zod';
import type { Auth, Billing } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { apiKeyOf, type Environment, routingNames } from './environment.js';
import type { CodexSettings } from './options.js';
import { AuthStatus, type NativeConfig, type Query, type Requirements } from './replies.js';

const OTHER_WAYS = "To pay by API key, pass auth: { apiKey }. To use whatever is set up, pass auth: 'inherit'.";

const OPENAI = 'openai';
const CHATGPT_URL = /^https:\/\/chatgpt\.com\/backend-api\/?$/;

/** Refuses an `auth` that Codex cannot use, and an `env` that contradicts it. */
export function checkAuthOptions({ auth, env }: CodexSettings): void {
  if (typeof auth === 'object' && !('apiKey' in auth)) {
    const name = Object.keys(auth).join();
    throw new ReinsError('unsupported', `Codex takes no auth.${name}. Pass { apiKey }, or run \`codex login\`.`);
  }
  // A caller who names a key may also say where it goes.
  const names = routingNames(env).filter((name) => auth === 'subscription' || name !== 'OPENAI_BASE_URL');
  refuseRouting(names, 'The env option', auth);
}

/**
 * Logs a started Codex in with the session's key, if it has one, and refuses it if its settings or its login say
 * otherwise than `auth`. Gives the provider to pin the thread to, and who pays.
 */
export async function authenticate(
  settings: CodexSettings,
  env: Environment,
  config: NativeConfig,
  requirements: Requirements,
  query: Query,
): Promise<{ modelProvider: string; billing: Billing }> {
  const { auth } = settings;
  const chosen = settings.providerOptions.config?.model_provider;
  const provider = typeof chosen === 'string' ? chosen : (config.model_provider ?? OPENAI);
  const rerouting = Object.entries({
    model_provider: provider !== OPENAI,
    // The caller's own address replaces this one.
    openai_base_url: config.openai_base_url && !env.OPENAI_BASE_URL,
    chatgpt_base_url: auth === 'subscription' && config.chatgpt_base_url && !CHATGPT_URL.test(config.chatgpt_base_url),
  }).flatMap(([name, isSet]) => (isSet ? name : []));
  refuseRouting(rerouting, "Codex's config.toml", auth);
  const key = apiKeyOf(auth, env);
  if (key) await logIn(key, requirements.cliAuthCredentialsStore ?? config.cli_auth_credentials_store, query);

  const { authMethod, requiresOpenaiAuth } = await query('getAuthStatus', {}, AuthStatus);
  // Codex answers for the provider in its files, not for one that only the thread gets.
  if (!authMethod && ((requiresOpenaiAuth && !chosen) || auth === 'subscription')) {
    throw new ReinsError('auth', `Codex is not logged in. Run \`codex login\`. ${OTHER_WAYS}`);
  }
  if (auth === 'inherit' || authMethod === (key ? 'apikey' : 'chatgpt')) {
    const billing = billingOf(authMethod, provider === OPENAI, rerouting.length > 0);
    return { modelProvider: provider, billing };
  }
  const cause = `Codex reports the login "${authMethod}", so it may not use ${describe(auth)}`;
  throw new ReinsError('billing_route', `${cause}. ${OTHER_WAYS}`);
}

/** Another provider does not use the login, and another address may charge in its own way. */
function billingOf(authMethod: string | null | undefined, usesLogin: boolean, isRerouted: boolean): Billing {
  if (!authMethod || !usesLogin) return { route: 'unknown' };
  if (authMethod === 'apikey') return { route: 'api', source: 'an API key' };
  if (authMethod !== 'chatgpt') return { route: 'unknown', source: authMethod };
  return { route: isRerouted ? 'unknown' : 'subscription', source: 'a ChatGPT login' };
}

/** The key travels over stdin and stays in memory. In any other store it would replace the user's saved login. */
async function logIn(apiKey: string, store: string | null | undefined, query: Query): Promise<void> {
  const refused = (why: string): ReinsError =>
    new ReinsError(
      'auth',
      `Codex cannot take an API key: ${why.replace(/\.$/, '')}. Check its settings, or use \`codex login\`.`,
    );
  if (store !== 'ephemeral') {
    throw refused('managed settings would save it over your login');
  }
  await query('account/login/start', { type: 'apiKey', apiKey }, z.unknown(), refused);
}

function refuseRouting(names: string[], where: string, auth: Auth): void {
  if (auth === 'inherit' || names.length === 0) return;
  const cause = `${where} sets ${names.join(', ')}, which could replace or reroute ${describe(auth)}`;
  throw new ReinsError('billing_route', `${cause}. Remove it. ${OTHER_WAYS}`);
}

function describe(auth: Auth): string {
  return auth === 'subscription' ? 'your subscription login' : 'the credential in auth';
}
