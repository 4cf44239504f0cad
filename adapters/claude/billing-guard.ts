import { type AgentSettings, type Auth, type Billing, ReinsError } from '../../machines/contract/index.js';
import { billingRefusal, describeAuth, otherWays, refuseRouting, routingNames } from '../shared/billing.js';
import { isRouting, refuseBareMode } from './environment.js';
import type { Account, SettingsReport } from './frames.js';
import type { OwnerSettings } from './owner-settings.js';

const TOKEN = 'CLAUDE_CODE_OAUTH_TOKEN';
const TOKEN_WAY = `To use the plan of ${TOKEN}, pass its value as auth: { oauthToken }.`;

/** The key of a Console login, which every other credential outranks. */
const SAVED_KEY = '/login managed key';

/** A caller who names a credential may also say where it goes. */
const ADDRESS = new Set(['ANTHROPIC_BASE_URL', 'ANTHROPIC_CUSTOM_HEADERS']);

const SOURCES: Record<string, string> = {
  projectSettings: '.claude/settings.json',
  localSettings: '.claude/settings.local.json',
  policySettings: "the organisation's managed settings",
};

/** Refuses an `auth` that Claude Code cannot use, and an `env` that contradicts it. */
export function checkAuthOptions({ auth, env }: AgentSettings): void {
  if (typeof auth === 'object' && 'credential' in auth) {
    throw new ReinsError('unsupported', 'Claude Code takes no auth.credential. Pass { apiKey } or { oauthToken }.');
  }
  const names = routingNames(env, isRouting).filter((name) => auth === 'subscription' || !ADDRESS.has(name));
  refuseRoutes(names, 'The env option', auth);
}

/** Refuses to start if Claude Code would take a route, or its bare mode, from its own state file. */
export function checkStateFiles(auth: Auth, { states }: OwnerSettings): void {
  for (const { path, env } of states) {
    const where = `The env block of ${path}`;
    refuseBareMode(env, where);
    refuseRoutes(routingNames(env, isRouting), where, auth);
  }
}

/** Refuses a route in the settings that the started Claude Code reports. Its account does not show an address. */
export function checkLoadedSettings(auth: Auth, { sources }: SettingsReport): void {
  for (const { source, settings } of sources) {
    // These are ours.
    if (source === 'flagSettings') continue;
    const names = [...routingNames(settings.env, isRouting), ...(settings.apiKeyHelper ? ['apiKeyHelper'] : [])];
    refuseRoutes(names, `A setting in ${SOURCES[source] ?? source}`, auth);
  }
}

/** Refuses a started Claude Code that has no credential, or would use another than `auth` says. */
export function checkAccount({ auth, inheritedEnv }: AgentSettings, account: Account): void {
  const { apiProvider, apiKeySource, tokenSource } = account;
  if (apiProvider === 'firstParty' && tokenSource === 'none' && !apiKeySource) {
    const next = inheritedEnv[TOKEN] ? TOKEN_WAY : 'Run `claude auth login`.';
    throw new ReinsError('auth', `Claude Code is not logged in. ${next} ${otherWays()}`);
  }
  if (auth === 'inherit' || uses(auth, account)) return;
  const found = `Claude Code reports ${JSON.stringify(account)}`;
  throw billingRefusal(`${found}, so it may not use ${describeAuth(auth)}`);
}

/** How an account is paid. A bearer token may be a plan's or a gateway's, and Claude Code does not say which. */
export function billingOf(account: Account): Billing {
  const { apiProvider, subscriptionType, apiKeySource, tokenSource } = account;
  if (uses('subscription', account)) return { route: 'subscription', source: subscriptionType };
  // Another provider's credential is not looked for before a model call.
  if (apiProvider !== 'firstParty') return { route: 'unknown' };
  if (uses({ apiKey: '' }, account)) return { route: 'api', source: apiKeySource ?? tokenSource };
  if (uses({ oauthToken: '' }, account)) return { route: 'subscription', source: TOKEN };
  const isKeyAlone = apiKeySource && (tokenSource ?? 'none') === 'none';
  return isKeyAlone
    ? { route: 'api', source: apiKeySource }
    : { route: 'unknown', source: tokenSource ?? apiKeySource };
}

function uses(auth: Exclude<Auth, 'inherit'>, account: Account): boolean {
  const { apiProvider, subscriptionType, apiKeySource = SAVED_KEY, tokenSource } = account;
  const hasKey = apiKeySource !== SAVED_KEY;
  // Behind its organisation's gateway, an Enterprise login still names its plan.
  const providers = auth === 'subscription' ? ['firstParty', 'gateway'] : ['firstParty'];
  if (!providers.includes(apiProvider ?? '')) return false;
  if (auth === 'subscription') return Boolean(subscriptionType) && !hasKey && !tokenSource;
  if (!('apiKey' in auth)) return tokenSource?.startsWith(TOKEN) === true && !hasKey;
  // A key outranks a saved login. Behind the ACP adapter it comes from a helper of ours, and any other is refused.
  if (tokenSource === 'apiKeyHelper') return !hasKey || apiKeySource === tokenSource;
  return apiKeySource === 'ANTHROPIC_API_KEY' && ['none', 'claude.ai'].includes(tokenSource ?? 'none');
}

function refuseRoutes(names: string[], where: string, auth: Auth): void {
  refuseRouting(names, where, auth, names.includes(TOKEN) ? `${TOKEN_WAY} ${otherWays()}` : undefined);
}
