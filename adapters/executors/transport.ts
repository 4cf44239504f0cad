import { type OwnedProcess, type ProcessHost, ReinsError } from '../../machines/contract/index.js';
import type { ProcessScope } from '../process/process-scope.js';
import type { Variables } from './executor.js';

/** A way to start programs on another machine, with their three pipes. */
export interface Transport extends Pick<ProcessHost, 'reachPort' | 'offerPort'> {
  /** The machine, in messages. */
  readonly name: string;
  /** The first program is the control shell, which outlasts the rest. `words` are visible on both sides. */
  start(words: readonly string[], onLine: (line: string) => void): Promise<OwnedProcess>;
}

/** Puts a command, such as `docker exec -i NAME`, in front of each program. */
export function prefixTransport(
  scope: ProcessScope,
  [command = '', ...args]: readonly string[],
  env: Variables,
): Transport {
  const refuse = (): Promise<never> =>
    Promise.reject(new ReinsError('unsupported', 'A command executor cannot reach a port. Use ssh or the sandbox.'));
  return {
    name: `the machine behind ${command}`,
    start: (words, onLine) =>
      scope.spawn({ command, args: [...args, ...words], env, onLine }, { cwd: process.cwd(), option: 'executor' }),
    reachPort: refuse,
    offerPort: refuse,
  };
}
