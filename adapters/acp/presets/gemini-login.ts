import { type Billing, ReinsError } from '../../../machines/contract/index.js';
import { failuresOf } from '../../shared/failures.js';
import type { PresetSettings } from '../options.js';
import type { GeminiSettings } from './gemini-owner-settings.js';
import type { OtherSettings } from './gemini-policy.js';

/** The file in `~/.gemini` that holds a Google login. */
export const GOOGLE_LOGIN = 'oauth_creds.json';

const SAVED_KEY = 'gemini-credentials.json';

/** The files in `~/.gemini` that hold a login or a saved key. */
export const LOGIN_FILES = [GOOGLE_LOGIN, 'google_accounts.json', SAVED_KEY];

/** The variables under which a Google login needs no file. */
const ELSEWHERE = [
  'GOOGLE_APPLICATION_CREDENTIALS',
  'GOOGLE_CLOUD_ACCESS_TOKEN',
  'GEMINI_FORCE_ENCRYPTED_FILE_STORAGE',
];

/** The maker of Gemini CLI's errors. */
export const failure = failuresOf('gemini');

/** The error that takes the place of Gemini CLI's login flow. */
export function loggedOut(): ReinsError {
  return failure('auth', 'Gemini CLI is not logged in to Google');
}

/** The `authenticate` call that gives Gemini CLI the key in `auth`, which it then keeps in memory alone. */
export function keyLogin({ auth }: PresetSettings): object | undefined {
  if (typeof auth !== 'object' || !('apiKey' in auth)) return undefined;
  return { methodId: 'gemini-api-key', _meta: { 'api-key': auth.apiKey } };
}

/** Refuses settings beside ours that would outrank the caller's key. */
export function checkKeyIsUsed(others: OtherSettings, { auth }: PresetSettings): void {
  for (const [file, { security }] of others) {
    const login = security?.auth?.selectedType ?? 'gemini-api-key';
    if (auth === 'inherit' || login === 'gemini-api-key') continue;
    const cause = `${file} selects the login "${login}", which would replace the key in auth`;
    throw new ReinsError('billing_route', `${cause}. Remove that, or pass auth: 'inherit'.`);
  }
}

/**
 * A session's `security.auth` setting. It always names a type, as a conversation does not load without one.
 * `saved` names the user's files that the session gets, with `.env` for a file of keys.
 */
export function chooseLogin(
  user: GeminiSettings,
  saved: string[],
  { auth, inheritedEnv, env }: PresetSettings,
): { selectedType: unknown } {
  if (auth !== 'inherit') return { selectedType: 'gemini-api-key' };
  const variables = { ...inheritedEnv, ...env };
  const { GOOGLE_GENAI_USE_GCA: google, GOOGLE_GENAI_USE_VERTEXAI: vertex } = variables;
  const mayHaveKey = variables.GEMINI_API_KEY || saved.includes(SAVED_KEY) || saved.includes('.env');
  // A copied login comes without the setting that selects it.
  const usual = saved.includes(GOOGLE_LOGIN) && !mayHaveKey ? 'oauth-personal' : 'gemini-api-key';
  const selectedType = google === 'true' ? 'oauth-personal' : vertex === 'true' ? 'vertex-ai' : usual;
  const login = { selectedType, ...user.security?.auth };
  const hasGoogleLogin = saved.includes(GOOGLE_LOGIN) || ELSEWHERE.some((name) => variables[name]);
  if (login.selectedType === 'oauth-personal' && !hasGoogleLogin) throw loggedOut();
  return login;
}

/** Who pays under a type of login. It throws if there is certainly no credential. */
export function billingOf(type: unknown, saved: string[], { auth, inheritedEnv, env }: PresetSettings): Billing {
  // A Google account may be on a plan, on the free tier, or billed to a project.
  if (type === 'oauth-personal') return { route: 'unknown', source: 'a Google login' };
  if (type !== 'gemini-api-key') return { route: 'unknown' };
  if (auth !== 'inherit' || { ...inheritedEnv, ...env }.GEMINI_API_KEY)
    return { route: 'api', source: 'GEMINI_API_KEY' };
  if (saved.includes(SAVED_KEY) || saved.includes('.env')) return { route: 'unknown' };
  throw failure('auth', 'Gemini CLI has no login and no GEMINI_API_KEY');
}
