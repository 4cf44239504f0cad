import { z } from 'zod';
import { type Billing, ReinsError } from '../../machines/contract/index.js';
import { billingRefusal, describeAuth, otherWays, refuseRouting, routingNames } from '../shared/billing.js';
import { isRouting } from './environment.js';
import type { CodexSettings } from './options.js';
import { AuthStatus, type NativeConfig, type Query, type Requirements } from './replies.js';
import type { Route } from './route.js';

const OPENAI = 'openai';
const CHATGPT_URL = /^https:\/\/chatgpt\.com\/backend-api\/?$/;

/** Refuses an `auth` that Codex cannot use, and an `env` that contradicts it. */
export function checkAuthOptions({ auth, env }: CodexSettings): void {
  if (typeof auth === 'object' && !('apiKey' in auth)) {
    const name = Object.keys(auth).join();
    throw new ReinsError('unsupported', `Codex takes no auth.${name}. Pass { apiKey }, or run \`codex login\`.`);
  }
  // A caller who names a key may also say where it goes.
  const names = routingNames(env, isRouting).filter((name) => auth === 'subscription' || name !== 'OPENAI_BASE_URL');
  refuseRouting(names, 'The env option', auth);
}

/** Refuses settings that would reroute `auth`, logs a started Codex in with the route's key, and gives its login. */
export async function logIn(
  settings: CodexSettings,
  route: Route,
  config: NativeConfig,
  requirements: Requirements,
  query: Query,
): Promise<AuthStatus> {
  refuseRouting(reroutingIn(settings, route, config), "Codex's config.toml", settings.auth);
  const store = requirements.cliAuthCredentialsStore ?? config.cli_auth_credentials_store;
  if (route.key) await giveKey(route.key, store, query);
  return query('getAuthStatus', {}, AuthStatus);
}

/** Whether Codex has nothing to pay with. It answers for the provider in its files, not for one that only the thread gets. */
export function isLoggedOut(settings: CodexSettings, { authMethod, requiresOpenaiAuth }: AuthStatus): boolean {
  const needsLogin = requiresOpenaiAuth && !settings.providerOptions.config?.model_provider;
  return !authMethod && Boolean(needsLogin || settings.auth === 'subscription');
}

/** Refuses a login that says otherwise than `auth`. Gives the provider to pin the thread to, and who pays. */
export function checkLogin(
  settings: CodexSettings,
  route: Route,
  config: NativeConfig,
  status: AuthStatus,
): { modelProvider: string; billing: Billing } {
  const { auth } = settings;
  const { authMethod } = status;
  const provider = providerOf(settings, config);
  if (isLoggedOut(settings, status)) {
    throw new ReinsError('auth', `Codex is not logged in. Run \`codex login\`. ${otherWays()}`);
  }
  if (auth === 'inherit' || authMethod === (route.key ? 'apikey' : 'chatgpt')) {
    const billing = billingOf(authMethod, provider === OPENAI, reroutingIn(settings, route, config).length > 0);
    return { modelProvider: provider, billing };
  }
  const cause = `Codex reports the login "${authMethod}", so it may not use ${describeAuth(auth)}`;
  throw billingRefusal(cause);
}

function providerOf({ providerOptions }: CodexSettings, config: NativeConfig): string {
  const chosen = providerOptions.config?.model_provider;
  return typeof chosen === 'string' ? chosen : (config.model_provider ?? OPENAI);
}

/** The names of the settings that send model calls elsewhere. */
function reroutingIn(settings: CodexSettings, route: Route, config: NativeConfig): string[] {
  const { chatgpt_base_url: planUrl } = config;
  return Object.entries({
    model_provider: providerOf(settings, config) !== OPENAI,
    // The caller's own address replaces this one.
    openai_base_url: config.openai_base_url && !route.address,
    chatgpt_base_url: settings.auth === 'subscription' && planUrl && !CHATGPT_URL.test(planUrl),
  }).flatMap(([name, isSet]) => (isSet ? name : []));
}

/** Another provider does not use the login, and another address may charge in its own way. */
function billingOf(authMethod: string | null | undefined, usesLogin: boolean, isRerouted: boolean): Billing {
  if (!authMethod || !usesLogin) return { route: 'unknown' };
  if (authMethod === 'apikey') return { route: 'api', source: 'an API key' };
  if (authMethod !== 'chatgpt') return { route: 'unknown', source: authMethod };
  return { route: isRerouted ? 'unknown' : 'subscription', source: 'a ChatGPT login' };
}

/** The key travels over stdin and stays in memory. In any other store it would replace the user's saved login. */
async function giveKey(apiKey: string, store: string | null | undefined, query: Query): Promise<void> {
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
