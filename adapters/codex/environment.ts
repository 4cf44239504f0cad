import { join, resolve } from 'node:path';
import type { Auth, ProcessHost } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { inheritedVariables, pickVariables, secretsIn } from '../shared/environment.js';
import { proxyExemptions } from '../shared/proxy.js';
import type { CodexSettings } from './options.js';

/** The variables of a process. */
export type Environment = Readonly<Record<string, string>>;

/** What selects a credential, a provider or an address. These are patterns because each release adds names. */
const ROUTING = /^(OPENAI_|CODEX_\w*(AUTH|TOKEN|API_KEY|URL|ISSUER|CLIENT_ID|OSS_)|AWS_BEARER_TOKEN_BEDROCK$)/;

/** What a Codex that started the host tells its commands about itself. */
const PARENT_MARKER =
  /^CODEX_(CI$|THREAD_|SESSION_|TOOL_CALL_|SANDBOX|PERMISSION|NETWORK_|MCP_PARENT|INTERNAL_|EXEC_SERVER_|VERSION$)/;

/** The whole environment of a session's Codex. A key in `auth` is not in it, where commands could read it. */
export function buildEnvironment(settings: CodexSettings): Environment {
  const { env, auth } = settings;
  // The host may well have taken the key from a variable of its own.
  const [key] = secretsIn(typeof auth === 'object' ? auth : undefined);
  const inherited = inheritedVariables(settings, { isParentMarker: (name) => PARENT_MARKER.test(name), isRouting });
  const whole = { ...pickVariables(inherited, (_, value) => !(key && value.includes(key))), ...env };
  return { ...whole, ...proxyExemptions(whole, settings.mcpServers, settings.tools.length > 0) };
}

/**
 * With its folder under `TMPDIR`, as in a home that the runtime makes for a store in memory, Codex makes no helper links,
 * and cannot sandbox with an older bwrap. It then gets another `TMPDIR`.
 */
export async function withUsableTemp(
  env: Environment,
  settings: CodexSettings,
  host: ProcessHost,
): Promise<Environment> {
  const folder = resolve(settings.cwd, env.CODEX_HOME || join(env.HOME || settings.home, '.codex'));
  return isWithin(env.TMPDIR || '/tmp', folder) ? { ...env, TMPDIR: await host.tempDir() } : env;
}

/** Whether a variable can change which account is billed or where its credential is sent. */
export function isRouting(name: string): boolean {
  return ROUTING.test(name);
}

/** The key to log in with. The app server ignores `CODEX_API_KEY`, which the bare CLI prefers to a saved login. */
export function apiKeyOf(auth: Auth, env: Environment): string | undefined {
  if (auth === 'inherit') return env.CODEX_API_KEY || undefined;
  return typeof auth === 'object' && 'apiKey' in auth ? auth.apiKey : undefined;
}
