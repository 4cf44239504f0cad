import { installLocked } from '../../setup/install-locked.js';

/** Installs TypeDoc apart from the project, whose own TypeScript has no JavaScript API. */
export function installTypeDoc() {
  installLocked(import.meta.dirname, 'Installing TypeDoc into test/docs/api/ (once, about 50 MB)...');
}
