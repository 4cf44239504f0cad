import { setTimeout as delay } from 'node:timers/promises';
import { readServers } from './mcp-files.js';
import { MCP_STATUS, type McpSetup } from './messages.js';
import type { Command, Context, Pi, PiPackage } from './pi-api.js';

/** Runs Pi's own MCP client on the session's servers. Pi's copy of it would also start all of the user's. */
export function connectServers(pi: Pi, { createMcpExtension }: PiPackage, setup: McpSetup): void {
  let status: Command;
  const registerCommand: Pi['registerCommand'] = (name, command) => {
    status = command;
    // Pi leaves its own copy out when another extension has this command.
    pi.registerCommand(name, command);
  };
  createMcpExtension({ loadConfig: () => ({ servers: [], errors: [] }) })({ ...pi, registerCommand });

  pi.on('session_start', (_event, context) => {
    const warn = (message: string): void => context.ui.notify(message, 'warning');
    const faults: Record<string, string> = {};
    const others = Object.entries(readServers(setup, warn)).filter(([name]) => !Object.hasOwn(setup.servers, name));
    for (const [name, server] of [...Object.entries(setup.servers), ...others]) {
      try {
        pi.registerMcpServer(name, server);
      } catch (error) {
        if (Object.hasOwn(setup.servers, name)) faults[name] = String(error);
        else warn(`The MCP server "${name}" is left out: ${error}`);
      }
    }
    // Pi reads no command until this handler has returned.
    void findFaults(() => statusText(status, context), setup).then((found) =>
      context.ui.setStatus(MCP_STATUS, JSON.stringify({ ...found, ...faults })),
    );
  });
}

/** Waits until every server is connected or one has failed. Pi has no event for either, only its `/mcp` report. */
async function findFaults(report: () => Promise<string>, setup: McpSetup): Promise<Record<string, string>> {
  for (;;) {
    await delay(20);
    const entries = (await report()).split(/\n(?=\S)/);
    const unconnected = Object.keys(setup.servers)
      .map((name) => [name, entries.find((entry) => entry.startsWith(`${name}: `))?.slice(name.length + 2)] as const)
      .map(([name, state = 'not registered']) => [name, state.replace(' (direct)', ':').replace(/:$/, '')] as const)
      .filter(([, state]) => !state.startsWith('connected'));
    const failed = unconnected.filter(([, state]) => !/^(starting|connecting)/.test(state));
    if (failed.length > 0 || unconnected.length === 0) return Object.fromEntries(failed);
    if (performance.now() > setup.waitMs) {
      return Object.fromEntries(unconnected.map(([name]) => [name, 'no answer within timeouts.startup']));
    }
  }
}

async function statusText(status: Command, context: Context): Promise<string> {
  let text = '';
  const ui = { ...context.ui, notify: (message: string) => (text = message) };
  await status.handler('', Object.create(context, { ui: { value: ui } }));
  return text;
}
