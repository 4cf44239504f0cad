/** Claude Code's arguments, and the fields of its `initialize` that stand for those which were taken out. */
interface Moved {
  args: string[];
  fields: { settings?: unknown; mcpServers?: unknown };
}

/** An older adapter puts the settings and the MCP servers, with their secrets, where any process can read them. */
export function moveOffCommandLine(given: readonly string[]): Moved {
  const args = [...given];
  const take = (flag: string): Record<string, unknown> | undefined => {
    const at = args.findIndex(
      (arg, index) => arg.startsWith(`${flag}={`) || (arg === flag && args[index + 1]?.[0] === '{'),
    );
    if (at < 0) return undefined;
    const words = args.splice(at, args[at] === flag ? 2 : 1);
    return JSON.parse(words.join('=').slice(flag.length + 1));
  };
  const [settings, servers] = [take('--settings'), take('--mcp-config')];
  if ((settings || servers) && !args.includes('--await-initialize')) args.push('--await-initialize');
  if (settings) args.push('--initialize-fields=settings');
  return { args, fields: { ...(settings && { settings }), ...(servers && { mcpServers: servers.mcpServers }) } };
}
