import type { ProcessSpec } from '../../../adapters/index.js';
import { type Adapter, builtInAdapters, type ExecutorOptions, ReinsError } from '../../index.js';
import type { AgentProfile } from '../agent-profile.js';

/** The agent that the conformance suite tests. */
export interface ConformanceSubject {
  /** A built-in kind, or the URL of a module whose default export is your adapter: some cases load it in a new host. */
  adapter: string | URL;
  /** Needed unless the kind is built in. */
  profile?: AgentProfile;
  executable?: string;
  /** It has to show this machine's files and ports, as ssh to loopback does. */
  executor?: ExecutorOptions;
  /**
   * Runs each case in a home with settings, a version manager and a company's certificate authority, and in a monorepo,
   * under a path with spaces. It needs `openssl` and `curl`. Default: an empty home and an empty repository.
   */
  livedIn?: boolean;
}

/** A program that an adapter started. */
export type Launch = Pick<ProcessSpec, 'command' | 'args'> & { pid: number };

/** The name under which the suite registers the adapter. */
export const SUBJECT = 'subject';

/** The adapter that a kind or a module's URL stands for. */
export async function loadAdapter(name: string | URL): Promise<Adapter> {
  const builtIn = builtInAdapters.find((adapter) => adapter.kind === name);
  if (builtIn) return builtIn;
  if (String(name).startsWith('file:')) return (await import(/* webpackIgnore: true */ String(name))).default;
  throw new ReinsError(
    'unknown_agent',
    `"${name}" is neither a built-in kind nor the file: URL of an adapter's module.`,
  );
}

/** The same adapter under the suite's name, reporting each program that it starts. */
export function watched(adapter: Adapter, onLaunch: (launch: Launch) => void): Adapter {
  return {
    ...adapter,
    kind: SUBJECT,
    check: (settings) => adapter.check?.(settings),
    open: (settings, host) =>
      adapter.open(settings, {
        ...host,
        async spawn(spec) {
          const process = await host.spawn(spec);
          onLaunch({ command: spec.command, args: spec.args, pid: process.pid });
          return process;
        },
      }),
  };
}
