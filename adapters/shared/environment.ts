import { isDeepStrictEqual } from 'node:util';
import type { AgentSettings } from '../../machines/contract/index.js';
import { isInteractive, unattended } from './unattended.js';

/** The host's own settings, and switches of the runtime that it happens to run in. */
const HOST_ONLY = /^(REINS_|ELECTRON_RUN_AS_NODE$|NODE_OPTIONS$|NODE_CHANNEL_|NODE_UNIQUE_ID$)/;

const CREDENTIAL_NAMES = [
  /(API_?KEY|AUTHORIZATION|COOKIE|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?)$/i,
  // These also end other words, as in `GIT_ASKPASS`.
  /(^|[_-])(KEY|PASS|PAT)$/i,
  /(SSHPASS|SECRET_KEY_BASE|(MYSQL|DB)_PWD|(__|REDISCLI_)AUTH)$/i,
];

/** A URL's password, a token in the place of its user, and a password in a query or a connection string. */
const EMBEDDED = [
  /^[a-z][\w+.-]*:\/\/[^:/@\s]*:([^@/\s]+)@/i,
  /^https?:\/\/([^:/@\s]{20,}):?@/i,
  /(?:^|[\s?&;])password=([^\s&;]+)/i,
];

/** A stand-in password such as `postgres` is everyday text, and redacting it would garble answers and approvals. */
const PLAIN_WORD = /^[A-Za-z][a-z]{0,14}$/;

/** These fields of a credential say what it is for, in everyday words such as a provider's name. */
const DESCRIPTIVE = ['type', 'label', 'integrationID', 'methodID'];

/** A shorter value would be redacted wherever it occurs by chance. */
const MIN_SECRET_LENGTH = 8;

let lastInherited: Readonly<Record<string, string>> = {};

/** The variables of a host's environment that may reach a program that it starts. */
export function inheritedEnv(host: NodeJS.ProcessEnv, unset: readonly string[]): Record<string, string> {
  return pickVariables(host as Record<string, string>, (name) => !HOST_ONLY.test(name) && !unset.includes(name));
}

/** Those that an agent gets, which has no person at hand. Sessions share one copy while it stays the same. */
export function agentEnv(host: NodeJS.ProcessEnv, unset: readonly string[]): Readonly<Record<string, string>> {
  const inherited = Object.freeze(inheritedEnv(unattended(host as Record<string, string>), unset));
  if (!isDeepStrictEqual(inherited, lastInherited)) lastInherited = inherited;
  return lastInherited;
}

/** The variables that pass a test. */
export function pickVariables(
  env: Readonly<Record<string, string>>,
  keeps: (name: string, value: string) => boolean,
): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => keeps(name, value)));
}

/** What an agent takes of the host's variables: none that a parent agent set, and those that choose who pays only under `inherit`. */
export function inheritedVariables(
  { inheritedEnv, auth }: Pick<AgentSettings, 'inheritedEnv' | 'auth'>,
  { isParentMarker, isRouting }: Partial<Record<'isParentMarker' | 'isRouting', (name: string) => boolean>>,
): Record<string, string> {
  return pickVariables(inheritedEnv, (name) => !isParentMarker?.(name) && (auth === 'inherit' || !isRouting?.(name)));
}

/** The variables that a caller set, less the copies of the host's own settings and editors that `{ ...process.env }` makes. */
export function callerEnv(env: NodeJS.ProcessEnv, host: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isCopy = (name: string): boolean => env[name] !== undefined && env[name] === host[name];
  const names = Object.keys(host);
  // One that is passed on alone was chosen, as a CI job's `GIT_ASKPASS` may be.
  const isSpread = names.filter(isCopy).length > names.length / 2;
  const isUnmeant = (name: string): boolean => name.startsWith('REINS_') || (isSpread && isInteractive(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => !(isUnmeant(name) && isCopy(name))));
}

/** The credentials that an agent is given: those in `auth`, variables and headers that are named like one, and passwords in URLs. */
export function credentialsIn(settings: Pick<AgentSettings, 'auth' | 'env' | 'inheritedEnv' | 'mcpServers'>): string[] {
  const { auth, env, inheritedEnv, mcpServers } = settings;
  const ofServers = Object.values(mcpServers).map((server) => (server.type === 'http' ? server.headers : server.env));
  const values = [{ ...inheritedEnv, ...env }, ...ofServers].flatMap(credentialsAmong);
  const given = typeof auth === 'object' && 'credential' in auth ? [credentialJson(auth.credential)] : auth;
  return [...(typeof given === 'string' ? [] : secretsIn(given)), ...values];
}

/** The credentials among some variables or headers. */
export function credentialsAmong(named: Readonly<Record<string, string>>): string[] {
  return redactable(
    Object.entries(named).flatMap(([name, value]) => [
      ...(isCredentialName(name) ? [value.replace(/^(Bearer|Basic) /i, '')] : []),
      ...embeddedIn(value),
    ]),
  );
}

/** An `auth.credential`, parsed if it is the text of a JSON object or array. */
export function credentialJson(credential: unknown): unknown {
  if (typeof credential !== 'string' || !/^\s*[[{]/.test(credential)) return credential;
  try {
    return JSON.parse(credential);
  } catch {
    return credential;
  }
}

/** The values that can be redacted without garbling everyday text. */
export function redactable(values: readonly string[]): string[] {
  return secretsIn(values.filter((value) => !PLAIN_WORD.test(value)));
}

/** The names of the variables that hold a credential. A proxy's address is none, since nothing is reached without it. */
export function credentialNames(env: NodeJS.ProcessEnv): string[] {
  return Object.keys(env).filter(
    (name) => isCredentialName(name) || (embeddedIn(env[name] ?? '').length > 0 && !/^\w+_proxy$/i.test(name)),
  );
}

/** The strings in some JSON that are long enough to redact. */
export function secretsIn(value: unknown): string[] {
  if (typeof value === 'string') return value.length >= MIN_SECRET_LENGTH ? [value] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, item]) => (DESCRIPTIVE.includes(name) ? [] : secretsIn(item)));
}

function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAMES.some((pattern) => pattern.test(name));
}

function embeddedIn(value: string): string[] {
  return EMBEDDED.flatMap((pattern) => pattern.exec(value)?.[1] ?? []);
}
