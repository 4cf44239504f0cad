import type { Auth } from '../../machines/adapter.js';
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
  const { inheritedEnv, env, auth } = settings;
  const inherited = Object.entries(inheritedEnv).filter(
    ([name]) => !PARENT_MARKER.test(name) && (auth === 'inherit' || !ROUTING.test(name)),
  );
  const whole = { ...Object.fromEntries(inherited), ...env };
  return { ...whole, ...aroundProxy(settings, whole) };
}

/** Codex would send the calls and the token of an MCP server on loopback to the user's proxy. */
function aroundProxy({ tools, mcpServers }: CodexSettings, env: Environment): Environment {
  const hosts = Object.values(mcpServers)
    .flatMap((server) => (server.type === 'http' ? new URL(server.url).hostname.replace(/^\[|\]$/g, '') : []))
    .filter((host) => /^(localhost|127(\.\d+){3}|::1)$/.test(host));
  if (tools.length > 0) hosts.push('127.0.0.1');
  const adding = (list = ''): string =>
    list === '*' ? list : [...new Set([...list.split(','), ...hosts])].filter(Boolean).join();
  if (hosts.length === 0) return {};
  return { NO_PROXY: adding(env.NO_PROXY ?? env.no_proxy), no_proxy: adding(env.no_proxy ?? env.NO_PROXY) };
}

/** The names of the variables that could change who is billed. */
export function routingNames(env: Environment): string[] {
  return Object.keys(env).filter((name) => env[name] !== '' && ROUTING.test(name));
}

/** The key to log in with. The app server would ignore one in its environment, and bill a saved login instead. */
export function apiKeyOf(auth: Auth, env: Environment): string | undefined {
  if (auth === 'inherit') return env.CODEX_API_KEY || env.OPENAI_API_KEY;
  return typeof auth === 'object' && 'apiKey' in auth ? auth.apiKey : undefined;
}
