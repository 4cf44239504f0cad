import { HOST_TOOL_SERVER, MAX_TIMEOUT, type McpServer, ReinsError } from '../../../machines/contract/index.js';
import { mapValues, type Servers } from '../mcp-servers.js';
import type { PresetSettings } from '../options.js';
import type { GeminiSettings } from './gemini-owner-settings.js';
import type { OtherSettings } from './gemini-policy.js';

/** The files in `~/.gemini` that say which of the user's servers are off, and hold their logins. */
export const SERVER_FILES = ['mcp-server-enablement.json', 'mcp-oauth-tokens.json'];

/** The variables that Gemini CLI drops from a server's own `env`. */
const DROPPED =
  /^(NODE_(OPTIONS|PATH|CLI_FLAGS)|ELECTRON_RUN_AS_NODE|PYTHON(PATH|STARTUP)|RUBY(OPT|LIB)|PERL5(OPT|LIB|DB)|(DY)?LD_\w*(PRELOAD|AUDIT|LIBRARIES|PATH)|(BASH_)?ENV|_?JAVA_(TOOL_)?OPTIONS|CLASSPATH)$/i;

const SECRET_NAME = /TOKEN|SECRET|PASSW|KEY|AUTH|CRED|PRIVATE|CERT/i;

/** Refuses servers and host tools that Gemini CLI would leave out, or start differently, without a word. */
export function checkServerOptions(settings: PresetSettings): void {
  const { mcpServers, tools, inheritMcpServers, trustWorkspace } = settings;
  const names = serverNames(settings);
  if (names.length === 0 && !inheritMcpServers) return;
  if (!trustWorkspace) {
    const option = tools.length > 0 ? 'tools' : names.length > 0 ? 'mcpServers' : 'inheritMcpServers';
    const cause = `Gemini CLI loads MCP servers only in a folder that it trusts, so "${option}" is refused`;
    throw new ReinsError('unsupported', `${cause}. Set trustWorkspace if the repository may run its own programs.`);
  }
  for (const [name, server] of Object.entries(mcpServers)) {
    const variable = server.type === 'stdio' && Object.keys(server.env).find((key) => DROPPED.test(key));
    if (!variable) continue;
    const cause = `Gemini CLI does not pass ${variable} to the MCP server "${name}"`;
    throw new ReinsError('unsupported', `${cause}. Set it in a script that starts the server.`);
  }
}

/** Refuses settings beside ours that would keep out one of the session's servers. */
export function checkServersLoad(others: OtherSettings, settings: PresetSettings): void {
  for (const [file, found] of others) {
    const name = serverNames(settings).find((name) => shutsOut(found, name));
    if (name === undefined) continue;
    const cause = `${file} keeps out or replaces the MCP server "${name}"`;
    throw new ReinsError('mcp_failed', `${cause}. Change its mcp.allowed, mcp.excluded or mcpServers.`, {
      retryable: false,
    });
  }
}

/**
 * The servers in a session's settings: the user's, without the `trust` that would let them run unasked, and that of
 * the host tools. Handed over by the protocol, its calls would end after ten minutes.
 */
export function serverSettings(user: GeminiSettings, settings: PresetSettings, toolServer?: McpServer): object {
  const inherited = Object.entries(settings.inheritMcpServers ? user.mcpServers : {})
    .filter(([name]) => !shutsOut(user, name))
    .map(([name, server]) => [name, { ...server, trust: false }]);
  const own = toolServer && { [HOST_TOOL_SERVER]: { ...toolServer, timeout: MAX_TIMEOUT } };
  return { mcpServers: { ...Object.fromEntries(inherited), ...own } };
}

/** The servers with values that come through Gemini CLI's expansion of `$NAME` as they were. */
export function literalServers(servers: Servers): Servers {
  return mapValues(servers, (value) => value.replaceAll('$', '\\$'));
}

/** An environment without what Gemini CLI keeps from a server's program. */
export function withoutSecrets(env: Readonly<Record<string, string>>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !SECRET_NAME.test(name)));
}

function serverNames({ mcpServers, tools }: PresetSettings): string[] {
  return [...Object.keys(mcpServers), ...(tools.length > 0 ? [HOST_TOOL_SERVER] : [])];
}

function shutsOut({ mcp, mcpServers }: GeminiSettings, name: string): boolean {
  const { allowed = [], excluded = [] } = mcp ?? {};
  if (name === HOST_TOOL_SERVER && name in mcpServers) return true;
  return excluded.includes(name) || (allowed.length > 0 && !allowed.includes(name));
}
