// Installs the pinned AI SDK packages on demand. It imports no package, so it runs in a fresh clone.
import { installLocked } from '../../../setup/install-locked.js';

/** Installs the packages unless those of the lockfile are there already. */
export function installHarness() {
  const notice = 'Installing the pinned AI SDK harness into test/adapters/harness/packages/ (once, about 0.5 GB)...';
  installLocked(import.meta.dirname, notice);
}
