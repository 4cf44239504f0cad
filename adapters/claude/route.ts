import { type Auth, ReinsError } from '../../machines/contract/index.js';
import { type Environment, mayInherit } from './environment.js';
import type { ClaudeSettings } from './options.js';
import type { OwnerSettings, SettingsFile } from './owner-settings.js';

/** The variables that say how to reach any service, and where the login is. */
const CONNECTION =
  /^((https?|all|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|CLAUDE_CODE_(CLIENT_(CERT|KEY)\w*|CERT_STORE|PROXY_\w+)|CLAUDE_SECURESTORAGE_CONFIG_DIR)$/i;

/** The variables that say where the code is sent. */
const DESTINATION =
  /^(ANTHROPIC_(BASE_URL|UNIX_SOCKET)|CLAUDE_CODE_(API_BASE_URL|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)))$/;
const CREDENTIAL = /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|PROFILE|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN)$/;

/** The values with which a variable changes nothing. */
const DEFAULT_VALUE = /^(|0|false|no|off|https:\/\/api\.anthropic\.com\/?)$/i;

/** Reins has found Claude Code's files by these. */
const FOLDER = /^(HOME|CLAUDE_CONFIG_DIR)$/;

const CONNECTION_SETTINGS = ['proxyAuthHelper'];
const BILLING_SETTINGS = [
  ...['apiKeyHelper', 'customHeadersHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'],
  ...['forceLoginMethod', 'forceLoginOrgUUID', 'model', 'modelOverrides'],
];

/** What a session takes over from the user's settings, which Claude Code does not load for it. */
export interface Route {
  env: Environment;
  settings: Record<string, unknown>;
}

/**
 * The way to the service in the user's settings and, under `'inherit'`, all that decides who is billed. What one of the
 * `loaded` files sets is left to that file.
 */
export function routeOf({ files }: OwnerSettings, loaded: readonly SettingsFile[], auth: Auth): Route {
  const user = files.find((file) => file.source === 'user' && !loaded.includes(file));
  const isWanted = (name: string): boolean =>
    CONNECTION.test(name) || (auth === 'inherit' && mayInherit(name, auth) && !FOLDER.test(name));
  const variables = Object.entries(user?.env ?? {}).filter(
    ([name]) => isWanted(name) && !loaded.some(({ env }) => name in env),
  );
  const names = [...CONNECTION_SETTINGS, ...(auth === 'inherit' ? BILLING_SETTINGS : [])];
  const settings = Object.entries(user ?? {}).filter(
    ([name]) => names.includes(name) && !loaded.some((file) => name in file),
  );
  return { env: Object.fromEntries(variables), settings: Object.fromEntries(settings) };
}

/**
 * Refuses a session that would pass over a file by which the bare CLI sends the code elsewhere or, under `'inherit'`,
 * bills another account. `env` is the session's whole environment.
 */
export function refuseIgnoredRoutes(
  owner: OwnerSettings,
  loaded: readonly SettingsFile[],
  { auth, env: given, providerOptions }: ClaudeSettings,
  env: Environment,
): void {
  // The caller has chosen the credential, or the files that count.
  if (typeof auth === 'object' || providerOptions.settingSources) return;
  const inherits = auth === 'inherit';
  for (const file of owner.files) {
    if (loaded.includes(file) || (file.source === 'user' ? inherits : !owner.trustsWorkspace)) continue;
    const names = Object.entries(file.env)
      .filter(([name]) => !(name in given) && (DESTINATION.test(name) || (inherits && CREDENTIAL.test(name))))
      .flatMap(([name, value]) => (DEFAULT_VALUE.test(value) || value === env[name] ? [] : name));
    if (inherits && file.apiKeyHelper) names.push('apiKeyHelper');
    if (names.length === 0) continue;
    const needed = [inherits ? [] : "auth: 'inherit'", file.source === 'user' ? [] : 'trustWorkspace'].flat();
    throw new ReinsError(
      'billing_route',
      `${file.path} sets ${names.join(', ')}, so Claude Code on its own would send your code elsewhere, or bill another ` +
        `account, than this session. To follow that file, pass ${needed.join(' and ')}. To ignore a variable, set it to '' in env.`,
    );
  }
}
