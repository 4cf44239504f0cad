import { realpathSync, statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { join, resolve, sep } from 'node:path';
import { ReinsError } from '../index.js';
import { HttpError } from './errors.js';

/** The folders under which clients may work, by real path. */
export class Roots {
  readonly paths: string[];

  constructor(given: readonly string[]) {
    this.paths = [...new Set(given.map(realFolder))];
  }

  /** Whether a real path is a root or lies under one. */
  contain(path: string): boolean {
    return this.paths.some((root) => join(path, sep).startsWith(join(root, sep)));
  }

  /** The real path of a folder, which may be relative to the first root. A refusal does not tell what exists. */
  async admit(cwd: string): Promise<string> {
    const path = await realpath(resolve(this.paths[0] as string, cwd)).catch(() => undefined);
    if (path !== undefined && this.contain(path)) return path;
    throw new HttpError(
      'forbidden',
      `The folder ${JSON.stringify(cwd)} is missing or outside this server's roots. Use one under: ${this.paths.join(', ')}.`,
    );
  }

  /** Refuses a session's folder if a link has since taken its place. One that is not on this machine has no link here. */
  async readmit(path: string): Promise<void> {
    if (!this.contain(await realpath(path).catch(() => path))) await this.admit(path);
  }
}

function realFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new ReinsError('invalid_options', `The root ${resolve(path)} is not a folder. Create it, or choose another.`);
}
