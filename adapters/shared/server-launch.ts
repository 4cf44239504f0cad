import type { McpServer } from '../../machines/contract/index.js';

type Launch = Pick<Extract<McpServer, { type: 'stdio' }>, 'command' | 'args'>;

const wrapper = (cwd: string, command: string): string[] => ['-c', 'cd "$0" && exec "$@"', cwd, command];

/** Starts an MCP server's program in a folder, for agents that take none. */
export function launchIn(cwd: string, command: string, args: readonly string[]): Launch {
  return { command: '/bin/sh', args: [...wrapper(cwd, command), ...args] };
}

/** The arguments that the caller gave a server which `launchIn` has wrapped. */
export function givenArgs({ args }: Launch): readonly string[] {
  return args.slice(wrapper('', '').length);
}
