import { type AgentSettings, ReinsError } from '../../machines/contract/index.js';

/** For an adapter's `check`: refuses a session whose executor cannot carry the connection that `what` needs. */
export function requirePorts({ ports }: Pick<AgentSettings, 'ports'>, what: string): void {
  if (ports !== 'none') return;
  throw new ReinsError('unsupported', `${what} needs a port, which a command executor lacks. Use ssh or the sandbox.`);
}
