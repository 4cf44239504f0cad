import type { McpServer } from '../../machines/contract/index.js';

type Environment = Readonly<Record<string, string>>;

/** Whether a URL's host is this machine. */
export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/**
 * The variables that keep an agent from reaching the MCP servers on this machine through a proxy, which would see
 * their tokens. `servesTools` adds the server of the host tools.
 */
export function proxyExemptions(
  env: Environment,
  servers: Readonly<Record<string, McpServer>>,
  servesTools = false,
): Environment {
  const urls = Object.values(servers).flatMap((server) => (server.type === 'http' ? server.url : []));
  // Programs differ on whether an IPv6 address has brackets here, on which spelling they read first, and on `*` in a list.
  const hosts = urls
    .filter(isLoopback)
    .flatMap((url) => [new URL(url).hostname, new URL(url).hostname.replace(/^\[|\]$/g, '')]);
  if (servesTools) hosts.push('127.0.0.1');
  if (hosts.length === 0) return {};
  const extended = (list = ''): string =>
    list.trim() === '*' ? list : [...new Set([...list.split(',').filter(Boolean), ...hosts])].join();
  return { NO_PROXY: extended(env.NO_PROXY || env.no_proxy), no_proxy: extended(env.no_proxy || env.NO_PROXY) };
}
