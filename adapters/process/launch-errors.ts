import { access, constants, open, stat } from 'node:fs/promises';
import { basename, delimiter, resolve } from 'node:path';
import { type ProcessSpec, ReinsError } from '../../machines/contract/index.js';

/** Where the system looks for a program when there is no `PATH`. */
const DEFAULT_PATH = '/usr/bin:/bin';
const SHEBANG_BYTES = 256;

/** Where a caller can say where a program is. */
export type PathOption = 'executable' | 'executor' | 'PATH';

/**
 * Gives the paths of a program and its interpreters, or throws if it cannot start. The system would report a missing folder, program and interpreter all as
 * `ENOENT`, and a missing `#!/usr/bin/env` interpreter only as an exit.
 */
export async function checkLaunch(
  spec: Pick<ProcessSpec, 'command' | 'env' | 'installHint'>,
  cwd: string,
  option: PathOption = 'executable',
): Promise<string[]> {
  const { command, env, installHint } = spec;
  const folder = await inspect(cwd, 'folder');
  if (folder !== 'usable') {
    const fault = folder === 'missing' ? 'does not exist' : 'is not a folder that this user may enter';
    throw cannotStart(command, `its working folder ${cwd} ${fault}. Check the \`cwd\` option.`);
  }

  const program = await locate(command, env, cwd);
  if (!program) {
    const install = installHint ? `Install it with \`${installHint}\`` : 'Install it';
    throw new ReinsError(
      'not_installed',
      `${command} was not found${command.includes('/') ? '' : ' on the PATH'}. ` +
        `${install}, or ${option === 'PATH' ? 'add its folder to the PATH' : `give its path in the \`${option}\` option`}.`,
    );
  }
  if (!program.usable) {
    throw cannotStart(command, `${program.path} is not executable. Check that it is a file, and its permissions.`);
  }

  const paths = [program.path];
  for (const interpreter of await interpretersOf(program.path)) {
    const found = await locate(interpreter, env, cwd);
    const fault = `its interpreter ${JSON.stringify(interpreter)} was not found`;
    if (!found) throw cannotStart(command, `${fault}. Install it, or correct the script's first line.`);
    paths.push(found.path);
  }
  return paths;
}

/** Describes a failed spawn by its code alone, since the original error quotes arguments or variables. */
export function launchError(command: string, failure: unknown): ReinsError {
  const { code = 'invalid arguments' } = failure as NodeJS.ErrnoException;
  return cannotStart(command, `${adviceFor(code)} (${code}).`);
}

function adviceFor(code: string): string {
  switch (code) {
    case 'E2BIG':
      return 'its arguments and environment are too large for the system. Pass large values in a file';
    case 'ENOENT':
      return 'the interpreter or loader that it needs is missing. Install a build made for this system';
    case 'EACCES':
    case 'EPERM':
      return 'permission was denied. Check the permissions of the program and of its interpreter';
    case 'EMFILE':
    case 'ENFILE':
      return 'there are too many open files. Close some sessions or files, or raise the limit';
    case 'ERR_INVALID_ARG_VALUE':
    case 'invalid arguments':
      return 'an argument or variable is not valid. Remove any null character from them';
    default:
      return 'the system refused. Check the program, and the limits on processes, memory and open files';
  }
}

function cannotStart(command: string, reason: string): ReinsError {
  return new ReinsError('launch_failed', `Could not start ${command}: ${reason}`);
}

/** Searches as the system does: the first match that can run, or else the first that exists. */
async function locate(
  command: string,
  env: ProcessSpec['env'],
  cwd: string,
): Promise<{ path: string; usable: boolean } | undefined> {
  const folders = command.includes('/') ? [''] : (env.PATH ?? DEFAULT_PATH).split(delimiter);
  let unusable: string | undefined;
  for (const folder of folders) {
    const path = resolve(cwd, folder, command);
    const state = await inspect(path, 'file');
    if (state === 'usable') return { path, usable: true };
    // A folder on the PATH that we may not search says nothing about the program.
    if (state === 'unusable' || (state === 'hidden' && command.includes('/'))) unusable ??= path;
  }
  return unusable === undefined ? undefined : { path: unusable, usable: false };
}

async function inspect(path: string, kind: 'file' | 'folder'): Promise<'usable' | 'unusable' | 'hidden' | 'missing'> {
  try {
    const stats = await stat(path);
    if (kind === 'file' ? !stats.isFile() : !stats.isDirectory()) return 'unusable';
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EACCES' ? 'hidden' : 'missing';
  }
  return access(path, constants.X_OK).then(
    () => 'usable',
    () => 'unusable',
  );
}

/** The program on a script's `#!` line and, if that is `env` with a plain name, that one too. */
async function interpretersOf(path: string): Promise<string[]> {
  // A program can be executable without being readable.
  const head = await readHead(path).catch(() => '');
  const [, first, second] = /^#![ \t]*([^ \t\n]+)(?:[ \t]+(?:-S[ \t]+)?(\w[\w.-]*\r?)(?=[ \t\n]))?/.exec(head) ?? [];
  if (first === undefined) return [];
  return second !== undefined && basename(first) === 'env' ? [first, second] : [first];
}

async function readHead(path: string): Promise<string> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(SHEBANG_BYTES) });
    return buffer.toString('utf8', 0, bytesRead);
  } finally {
    await file.close();
  }
}
