import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type OwnedProcess, type ProcessSpec, ReinsError } from '../../machines/contract/index.js';
import { checkLaunch } from '../process/launch-errors.js';
import { announceView } from '../process/other-hosts.js';
import type { ProcessScope } from '../process/process-scope.js';
import { within } from '../process/within.js';
import { guardCommits } from './commit-guard.js';
import { ControlShell, unreachable } from './control-shell.js';
import type { Executor } from './executor.js';
import { mirrorGit } from './git-mirror.js';
import { accessAt, isUnseen, linksInView, type Mount, mountArguments } from './mounts.js';
import { planMounts, type SandboxPaths } from './sandbox-plan.js';

const ISOLATION = [
  ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'],
  // Root needs this one to set up a further sandbox, as some agents do for their commands.
  ...(process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : []),
];

const INSTALL = 'apt-get install bubblewrap';
const SHELL_CLOSE_MS = 2_000;

/**
 * Runs programs under bubblewrap. Their files are read and written from inside as well, so that a link which the agent
 * has made leads the host to nothing that the agent could not reach itself.
 */
export async function sandboxExecutor(local: Executor, scope: ProcessScope, paths: SandboxPaths): Promise<Executor> {
  const refuse = (cause: unknown): never => {
    throw unreachable('The sandbox cannot be enforced here, so nothing was started', cause);
  };
  if (process.platform !== 'linux')
    throw new ReinsError('unsupported', 'The sandbox needs Linux. Nothing was started.');
  const hostEnv = { PATH: local.env.PATH ?? '/usr/bin:/bin' };
  const wrapper = { command: 'bwrap', env: hostEnv, installHint: INSTALL };
  const [bwrap = ''] = await checkLaunch(wrapper, '/', 'PATH').catch(refuse);
  const tempDir = async (): Promise<string> => realpath(await scope.tempDir());
  const scratch = await tempDir();
  const planned = await planMounts({ ...paths, writable: [...paths.writable, scratch] });
  for (const path of await announceView(local, planned)) planned.push({ path, access: 'hidden' });
  const toolLinks = [...(paths.tools?.links ?? [])];
  const argumentsFor = (given: Mount[], links: Iterable<[string, string]> = []): string[] => {
    // Bubblewrap cannot hide what has been removed since, as another host's `TMPDIR` may be.
    const present = given.filter(({ path, access }) => access !== 'hidden' || existsSync(path));
    return [...ISOLATION, ...mountArguments(present, linksInView(present, [...toolLinks, ...links]))];
  };
  const startShell = (view: Mount[], args: string[], onLine: ProcessSpec['onLine']): Promise<OwnedProcess> =>
    scope.spawn(
      {
        command: bwrap,
        args: [...argumentsFor(view), '--', '/bin/sh', ...args],
        env: { ...hostEnv, TMPDIR: scratch },
        onLine,
      },
      { cwd: '/', ours: true },
    );
  async function succeeds(script: string, view: Mount[]): Promise<boolean> {
    const run = await startShell(view, ['-c', script], () => {});
    await run.ended;
    await run.close();
    return run.exitCode === 0;
  }

  const guard = await guardCommits(planned, tempDir);
  const mirror = await mirrorGit(paths.workspace, planned, { tempDir, succeeds });
  const mounts = [...(mirror?.mounts ?? planned), ...(guard ? [guard.mount] : [])];
  const shell = new ControlShell((onLine) => startShell(mounts, [], onLine));
  void shell.ended.then(() => mirror?.close());
  await shell.open().catch(refuse);
  const programs = new Set<OwnedProcess>();

  async function spawn(spec: ProcessSpec, cwd: string): Promise<OwnedProcess> {
    const { own, links } = await revealing(await checkLaunch(spec, cwd), mounts);
    const view = argumentsFor([...mounts, ...own], links);
    const args = [...view, '--die-with-parent', '--chdir', cwd, '--', spec.command, ...spec.args];
    // The workspace is a mount, at whose edge git would give up its search for the repository.
    const env = { GIT_DISCOVERY_ACROSS_FILESYSTEM: '1', ...spec.env };
    const program = await scope.spawn({ ...spec, command: bwrap, args, env }, { cwd, hasInit: true });
    programs.add(program);
    return program;
  }

  return {
    ...local,
    files: shell.files,
    lost: shell.ended,
    gitOptions: guard?.options ?? [],
    ...(mirror && { catchUp: mirror.catchUp }),
    spawn,
    run: (command) => shell.run(...command),
    async tempDir() {
      const path = join(scratch, randomUUID().slice(0, 8));
      await shell.files.makeFolder(path);
      return path;
    },
    async share(folder) {
      const path = await realpath(folder);
      if (isUnseen(mounts, path)) mounts.push({ path, access: 'readable' });
      return path;
    },
    removeAtEnd: (path) => shell.removeAtEnd(path),
    async close() {
      await Promise.all([...programs].map((program) => program.close()));
      await within(SHELL_CLOSE_MS, shell.close());
    },
  };
}

/** What shows a program and its interpreters where they are hidden: the file, or all the packages beside it. */
async function revealing(found: string[], mounts: Mount[]): Promise<{ own: Mount[]; links: Map<string, string> }> {
  const own: Mount[] = [];
  const links = new Map<string, string>();
  for (const given of found) {
    const path = join(await realpath(dirname(given)), basename(given));
    // The agent may have put it there, as a link to what it wants to see.
    if ([given, path].some((each) => accessAt(mounts, each) === 'writable')) continue;
    const real = await realpath(path);
    const root = /^.*?\/node_modules(?=\/)/.exec(real)?.[0] ?? real;
    if (isUnseen(mounts, real)) own.push({ path: root, access: 'readable' });
    if (given !== real) links.set(given, real);
  }
  return { own, links };
}
