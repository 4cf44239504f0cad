import { createHash } from 'node:crypto';
import { join, relative } from 'node:path';
import type { Executor, Variables } from '../../../adapters/executors/executor.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { pickVariables } from '../../../adapters/shared/environment.js';
import { ReinsError } from '../../../machines/contract/index.js';
import { onAbort } from '../async/on-abort.js';
import type { KeptOptions } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { visit } from '../workspaces/connect.js';
import { privatePathsOn } from '../workspaces/private-paths.js';
import { SCRIPTS } from './scripts.js';

/** A session, as far as its checkpoints need it. */
export interface Recorded {
  id: string;
  options: Partial<Pick<KeptOptions, 'cwd' | 'place' | 'executor' | 'env'>>;
}

/** One path that differs between two trees. `to` is its mode and its object, which are zeros if it is deleted. */
export interface Change {
  /** As git quotes it. */
  path: string;
  status: string;
  to: string;
}

/** Those that lead git to itself and to the user's list of files to ignore. */
const VARIABLES = ['PATH', 'HOME', 'XDG_CONFIG_HOME', 'GIT_CONFIG_GLOBAL', 'GIT_EXEC_PATH', 'DEVELOPER_DIR'];

// A checkpoint has a line each for its tree, the object that has its modes, and the workspace's place in its repository.
export const treeOf = (checkpoint: string): string => checkpoint.split('\n')[0] as string;
export const modesOf = (checkpoint: string): string => checkpoint.split('\n')[1] as string;
export const placeOf = (checkpoint: string): string => checkpoint.split('\n').slice(2).join('\n');

/** The folder of a session's checkpoints. It lies among the homes, and so lasts as long as the store. */
export async function folderOf({ id, options }: Recorded, machine: Executor, { homes }: Services): Promise<string> {
  const { executor } = options;
  const home = await homes.pathOf(`checkpoints-${createHash('sha256').update(id).digest('hex').slice(0, 24)}`);
  return executor && isRemote(executor) ? homes.remotePathOf(machine, { executor, home }) : home;
}

/** Does some work on a session's checkpoints. The signal ends it. */
export function withRepository<Result>(
  session: Recorded,
  services: Services,
  signal: AbortSignal | undefined,
  work: (repository: Repository) => Promise<Result>,
): Promise<Result> {
  return visit(session.options.executor, services, async (machine) =>
    work(new Repository({ session, services, machine, signal, folder: await folderOf(session, machine, services) })),
  );
}

interface RepositoryParts {
  session: Recorded;
  services: Services;
  machine: Executor;
  signal?: AbortSignal;
  folder: string;
}

/** The git folder that has one session's checkpoints. It has no commits and no refs, only trees. */
export class Repository {
  readonly machine: Executor;
  readonly folder: string;
  readonly #parts: RepositoryParts;

  constructor(parts: RepositoryParts) {
    this.machine = parts.machine;
    this.folder = parts.folder;
    this.#parts = parts;
  }

  /** The real path of the folder that is recorded. */
  workspace(): Promise<string> {
    const { place, cwd } = this.#parts.session.options;
    return this.machine.files.realPath(place?.cwd ?? (cwd as string));
  }

  /** Makes a checkpoint of the files as they are. Only the session's owner may `record`; anyone may `look`. */
  async checkpoint(script: 'record' | 'look' = 'record'): Promise<string> {
    return (await this.run(script)).join('\n');
  }

  /** The mode that git gives each file and folder of a tree. */
  async entries(tree: string): Promise<Map<string, string>> {
    const lines = await this.run('list', [tree]);
    return new Map(lines.map((line) => [line.slice(line.indexOf('\t') + 1), line.slice(0, line.indexOf(' '))]));
  }

  /** The changes between each pair of trees. */
  async compare(pairs: [from: string, to: string][]): Promise<Change[][]> {
    const input = pairs.map((pair) => pair.join(' '));
    const found = new Map<string, Change[]>();
    let current: Change[] = [];
    for (const line of await this.run('compare', [...new Set(input)])) {
      const [, mode, object, status = '', path = ''] = /^:\d+ (\d+) \w+ (\w+) (\w)\t(.*)/.exec(line) ?? [];
      if (mode) current.push({ path, status, to: `${mode} ${object}` });
      else if (line.endsWith(' missing')) throw this.missing();
      else {
        current = [];
        found.set(line, current);
      }
    }
    return input.map((pair) => found.get(pair) ?? []);
  }

  /** The error for a checkpoint that the store names and the folder lacks. */
  missing(): ReinsError {
    const cause = `The checkpoints of session "${this.#parts.session.id}" are not all in ${this.folder}`;
    return new ReinsError('history_unavailable', `${cause}. Use the machine and the "stateDir" that made them.`);
  }

  /** Runs a script, and gives the lines that it prints. */
  async run(script: keyof typeof SCRIPTS, input?: string[]): Promise<string[]> {
    const { session, services, machine, signal, folder } = this.#parts;
    const { files } = machine;
    const cwd = await this.workspace();
    const [temp, pathspecs] = await Promise.all([machine.tempDir(), this.#pathspecs(cwd), files.makeFolder(folder)]);
    if (!isRemote(session.options.executor)) services.homes.keepOutOfGit();
    if (input) await files.write(join(temp, 'input'), input.map((line) => `${line}\n`).join(''));
    const env = {
      ...pickVariables(machine.env as Variables, (name) => VARIABLES.includes(name)),
      STORE: folder,
      TEMP: temp,
    };
    const lines: string[] = [];
    const args = ['-c', SCRIPTS[script], 'sh', ...pathspecs];
    signal?.throwIfAborted();
    const shell = await machine.spawn({ command: 'sh', args, env, onLine: (line) => lines.push(line) }, cwd);
    if (signal?.aborted) void shell.close();
    const { message } = await shell.ended.finally(onAbort(signal, () => void shell.close()));
    await shell.close();
    signal?.throwIfAborted();
    if (shell.exitCode === 0) return lines;
    if (shell.exitCode === 127)
      throw new ReinsError('not_installed', '"checkpoints" needs git, awk and stat, of which one is not on the PATH.');
    const what = script === 'restore' ? 'restored' : 'recorded';
    throw new ReinsError('workspace', `The files in ${cwd} could not be ${what}: ${message}`);
  }

  /** The workspace, less Reins' own files and the agent's home if they lie in it. A rewind of those would corrupt them. */
  async #pathspecs(cwd: string): Promise<string[]> {
    const { session, services, machine } = this.#parts;
    const { place, env } = session.options;
    const home = await machine.files.realPath(place?.home ?? (env?.HOME || machine.home));
    if (home === cwd) {
      const message = `"checkpoints" cannot record ${cwd}, as it is the agent's home. Work in a folder inside it.`;
      throw new ReinsError('unsupported', message);
    }
    const own = [home, ...(await privatePathsOn(machine, services.store))];
    const inside = own.filter((path) => path !== cwd && isWithin(cwd, path));
    return ['.', ...inside.map((path) => `:(exclude,literal)${relative(cwd, path)}`)];
  }
}
