import { homedir } from 'node:os';
import { tableTime } from '../process/process-table.js';
import type { Scope } from '../process/scope.js';
import type { Executor, Ran } from './executor.js';
import { localFiles } from './local-files.js';

/** Runs programs as children of the host. */
export function localExecutor(scope: Scope, stateDir: string): Executor {
  let openedAt = 0;
  return {
    env: process.env,
    stateDir,
    home: homedir(),
    files: localFiles,
    spawn: (spec, cwd) => scope.spawn(spec, { cwd }),
    run: runLocally,
    tempDir: () => scope.tempDir(),
    share: async (folder) => folder,
    reachPort: async (port) => port,
    offerPort: async (port) => port,
    removeAtEnd: async (path) => scope.removeAtEnd(path),
    async noteOpened() {
      openedAt = tableTime();
    },
    hasLeftovers: () => scope.hasLeftovers(openedAt),
    close: async () => {},
  };
}

/** Runs a short command of ours on this machine. See `Executor.run`. */
export async function runLocally([command = '', ...args]: readonly string[]): Promise<Ran> {
  const { execa } = await import('execa');
  const { exitCode, stdout, stderr, code } = await execa(command, args, {
    stdin: 'ignore',
    reject: false,
    stripFinalNewline: false,
  });
  return { code: exitCode ?? (code === 'ENOENT' ? 127 : 1), stdout, stderr };
}
