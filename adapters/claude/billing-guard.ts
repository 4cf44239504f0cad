import type { AgentSettings, Auth, Billing } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import type { Files } from '../../machines/process.js';
import { parseJsonObject } from '../json-lines.js';
import { type Folders, isRouting, refuseBareMode } from './environment.js';
import { type Account, NativeSettings, type SettingsReport } from './frames.js';

const OTHER_WAYS = "To pay by API key, pass auth: { apiKey }. To use whatever is set up, pass auth: 'inherit'.";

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
  const names = routingNames(env).filter((name) => auth === 'subscription' || !ADDRESS.has(name));
  refuseRouting(names, 'The env option', auth);
}

/** Refuses to start if Claude Code would take a route, or its bare mode, from its own state file. */
export async function checkStateFiles(files: Files, auth: Auth, { stateFiles }: Folders): Promise<void> {
  for (const file of stateFiles) {
    // What cannot be read or parsed here gives Claude Code no variables either.
    const text = (await files.read(file)) ?? '';
    const { env } = NativeSettings.parse(parseJsonObject(text.trim()) ?? {});
    const where = `The env block of ${file}`;
    refuseBareMode(env, where);
    refuseRouting(routingNames(env), where, auth);
  }
}

/** Refuses a route in the settings that the started Claude Code reports. Its account does not show an address. */
export function checkLoadedSettings(auth: Auth, { sources }: SettingsReport): void {
  for (const { source, settings } of sources) {
    const names = [...routingNames(settings.env), ...(settings.apiKeyHelper ? ['apiKeyHelper'] : [])];
    refuseRouting(names, `A setting in ${SOURCES[source] ?? source}`, auth);
  }
}

/** Refuses a started Claude Code that has no credential, or would use another than `auth` says. */
export function checkAccount(auth: Auth, account: Account): void {
  const { apiProvider, apiKeySource, tokenSource } = account;
  if (apiProvider === 'firstParty' && tokenSource === 'none' && !apiKeySource) {
    throw new ReinsError('auth', `Claude Code is not logged in. Run \`claude auth login\`. ${OTHER_WAYS}`);
  }
  if (auth === 'inherit' || (apiProvider === 'firstParty' && uses(auth, account))) return;
  const found = `Claude Code reports ${JSON.stringify(account)}`;
  throw new ReinsError('billing_route', `${found}, so it may not use ${describe(auth)}. ${OTHER_WAYS}`);
}

/** How an account is paid. A bearer token may be a plan's or a gateway's, and Claude Code does not say which. */
export function billingOf(account: Account): Billing {
  const { apiProvider, subscriptionType, apiKeySource, tokenSource } = account;
  // Another provider's credential is not looked for before a model call.
  if (apiProvider !== 'firstParty') return { route: 'unknown' };
  if (uses('subscription', account)) return { route: 'subscription', source: subscriptionType };
  if (uses({ apiKey: '' }, account)) return { route: 'api', source: apiKeySource };
  if (uses({ oauthToken: '' }, account)) return { route: 'subscription', source: tokenSource };
  const isKeyAlone = apiKeySource && (tokenSource ?? 'none') === 'none';
  return isKeyAlone
    ? { route: 'api', source: apiKeySource }
    : { route: 'unknown', source: tokenSource ?? apiKeySource };
}

function uses(auth: Exclude<Auth, 'inherit'>, { subscriptionType, apiKeySource, tokenSource }: Account): boolean {
  if (auth === 'subscription') return Boolean(subscriptionType) && !apiKeySource && !tokenSource;
  // A key outranks a saved login, and a token outranks a saved key.
  if ('apiKey' in auth)
    return apiKeySource === 'ANTHROPIC_API_KEY' && ['none', 'claude.ai'].includes(tokenSource ?? 'none');
  return tokenSource === 'CLAUDE_CODE_OAUTH_TOKEN' && (!apiKeySource || apiKeySource === '/login managed key');
}

function routingNames(env: Readonly<Record<string, unknown>>): string[] {
  return Object.keys(env).filter((name) => env[name] !== '' && isRouting(name));
}

function refuseRouting(names: string[], where: string, auth: Auth): void {
  if (auth === 'inherit' || names.length === 0) return;
  const cause = `${where} sets ${names.join(', ')}, which could replace or reroute ${describe(auth)}`;
  throw new ReinsError('billing_route', `${cause}. Remove it. ${OTHER_WAYS}`);
}

function describe(auth: Auth): string {
  return auth === 'subscription' ? 'your subscription login' : 'the credential in auth';
}
