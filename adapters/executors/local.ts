import { homedir } from 'node:os';
import { catchSpawn, loadExeca } from '../process/execa.js';
import { launchError } from '../process/launch-errors.js';
import type { ProcessScope } from '../process/process-scope.js';
import { type ProcessEntry, startingFromNow } from '../process/process-table.js';
import { tempRoot } from '../process/temp-root.js';
import type { Executor, Ran } from './executor.js';
import { localFiles } from './local-files.js';

/** Runs programs as children of the host. */
export function localExecutor(scope: ProcessScope, stateDir: string): Executor {
  let isNew = (_: ProcessEntry): boolean => true;
  return {
    env: process.env,
    stateDir,
    tempRoot: tempRoot(),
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
      isNew = await startingFromNow();
    },
    hasLeftovers: () => scope.hasLeftovers(isNew),
    close: async () => {},
  };
}

/** Runs a short command of ours on this machine. See `Executor.run`. */
export async function runLocally([command = '', ...args]: readonly string[]): Promise<Ran> {
  const execa = await loadExeca();
  const launched = catchSpawn(() => execa(command, args, { stdin: 'ignore', reject: false, stripFinalNewline: false }));
  if ('cause' in launched) throw launchError(command, await launched.cause);
  const { exitCode, stdout, stderr, code } = await launched.subprocess;
  return { code: exitCode ?? (code === 'ENOENT' ? 127 : 1), stdout, stderr };
}
