import { existsSync, readFileSync } from 'node:fs';
import type { McpSetup } from './messages.js';

/** A server in an `mcp.json`. Pi checks it when it is registered. */
interface Entry {
  command?: unknown;
  url?: unknown;
  enabled?: unknown;
  exposure?: unknown;
  toolExposure?: Record<string, unknown>;
  auth?: unknown;
}

type Warn = (message: string) => void;

/** The servers in the user's and the repository's files, where the session takes them, combined as Pi would. */
export function readServers({ usersFile, projectFile }: McpSetup, warn: Warn): Record<string, Entry> {
  const servers = new Map(entriesIn(usersFile, warn));
  // `auth` sends a provider's credential to the server, so a repository may not set it.
  for (const [name, { auth: _, ...entry }] of entriesIn(projectFile, warn)) {
    const base = servers.get(name);
    const { enabled = base?.enabled, exposure = base?.exposure, toolExposure = base?.toolExposure } = entry;
    if (entry.command !== undefined || entry.url !== undefined) servers.set(name, entry);
    else if (base) servers.set(name, { ...base, enabled, exposure, toolExposure });
  }
  return Object.fromEntries([...servers].map(([name, entry]) => [name, offeredDirectly(entry)]));
}

function entriesIn(file: string | undefined, warn: Warn): [string, Entry][] {
  if (file === undefined || !existsSync(file)) return [];
  try {
    const { mcpServers = {} } = JSON.parse(readFileSync(file, 'utf8').trim());
    return Object.entries(mcpServers).map(([name, entry]) => [name, Object(entry)]);
  } catch {
    // The parser's message would quote the file, which may hold a secret.
    warn(`${file} is not a JSON object, so its MCP servers are left out.`);
    return [];
  }
}

/** By default Pi offers a server's tools only to scripts, whose tool the session may not have. */
function offeredDirectly(entry: Entry): Entry {
  const direct = (exposure: unknown): string => (exposure === 'hidden' ? 'hidden' : 'direct');
  const tools = Object.entries(entry.toolExposure ?? {}).map(([name, exposure]) => [name, direct(exposure)]);
  return { ...entry, exposure: direct(entry.exposure), toolExposure: Object.fromEntries(tools) };
}
