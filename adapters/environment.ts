import type { AgentSettings } from '../machines/adapter.js';

/** The host's own settings, and switches of the runtime that it happens to run in. */
const HOST_ONLY = /^(REINS_|ELECTRON_RUN_AS_NODE$|NODE_OPTIONS$|NODE_CHANNEL_|NODE_UNIQUE_ID$)/;

const CREDENTIAL_NAME = /(^|[_-])(API_?KEY|AUTHORIZATION|COOKIE|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$/i;

/** A shorter value would be redacted wherever it occurs by chance. */
const MIN_SECRET_LENGTH = 8;

/** The variables of a host's environment that may reach an agent. */
export function inheritedEnv(host: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(Object.entries(host).filter(([name]) => !HOST_ONLY.test(name))) as Record<string, string>;
}

/** The variables that a caller set, less copies of the host's own settings, as `{ ...process.env }` makes. */
export function callerEnv(env: Record<string, string | undefined>, host: NodeJS.ProcessEnv): Record<string, string> {
  const passes = ([name, value]: [string, string | undefined]): boolean =>
    value !== undefined && !(name.startsWith('REINS_') && value === host[name]);
  return Object.fromEntries(Object.entries(env).filter(passes)) as Record<string, string>;
}

/** The credentials that an agent is given: those in `auth`, and the variables and headers that are named like one. */
export function credentialsIn({ auth, env, inheritedEnv, mcpServers }: AgentSettings): string[] {
  const ofServers = Object.values(mcpServers).map((server) => (server.type === 'http' ? server.headers : server.env));
  const named = [{ ...inheritedEnv, ...env }, ...ofServers]
    .flatMap(Object.entries)
    .filter(([name]) => CREDENTIAL_NAME.test(name));
  return secretsIn([
    typeof auth === 'string' ? [] : auth,
    named.map(([, value]) => value.replace(/^(Bearer|Basic) /i, '')),
  ]);
}

/** The strings in some JSON that are long enough to redact. */
export function secretsIn(value: unknown): string[] {
  if (typeof value === 'string') return value.length >= MIN_SECRET_LENGTH ? [value] : [];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(secretsIn) : [];
}
