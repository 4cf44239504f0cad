import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readJson } from './checkout.js';

/** npm's record of what it put in place. It is written last, so an interrupted install has none. */
const RECORD = 'node_modules/.package-lock.json';

/** Whether a project's `node_modules` holds what its lockfile asks for, however it was installed. */
export function isInstalled(project) {
  if (!existsSync(join(project, RECORD))) return false;
  const installed = readJson(project, RECORD).packages;
  return Object.entries(readJson(project, 'package-lock.json').packages).every(([path, { version, optional }]) => {
    if (path === '') return true;
    // An optional package may be for another platform.
    if (!installed[path]) return optional === true;
    return installed[path].version === version && existsSync(join(project, path));
  });
}
