import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ReinsError } from '../../../machines/errors.js';
import { failuresOf } from '../../failures.js';
import type { PresetSettings } from '../options.js';
import type { GeminiSettings } from './gemini-settings.js';

const GOOGLE_LOGIN = 'oauth_creds.json';

/** The files in `~/.gemini` that hold a login or a saved key. */
export const LOGIN_FILES = [GOOGLE_LOGIN, 'google_accounts.json', 'gemini-credentials.json'];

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

/** A session's `security.auth` setting. It always names a type, as a conversation does not load without one. */
export function chooseLogin(user: GeminiSettings, folder: string, { auth, inheritedEnv, env }: PresetSettings): object {
  if (auth !== 'inherit') return { selectedType: 'gemini-api-key' };
  const variables = { ...inheritedEnv, ...env };
  const { GOOGLE_GENAI_USE_GCA: google, GOOGLE_GENAI_USE_VERTEXAI: vertex } = variables;
  const selectedType = google === 'true' ? 'oauth-personal' : vertex === 'true' ? 'vertex-ai' : 'gemini-api-key';
  const login = { selectedType, ...user.security?.auth };
  const hasGoogleLogin = existsSync(join(folder, GOOGLE_LOGIN)) || ELSEWHERE.some((name) => variables[name]);
  if (login.selectedType === 'oauth-personal' && !hasGoogleLogin) throw loggedOut();
  return login;
}
