// Installs Temporal's development server on demand. Run it before the network is cut.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

const VERSION = '1.7.0';
const folder = join(import.meta.dirname, 'node_modules', `.temporal-${VERSION}`);

/** Where the `temporal` command is, once it is installed. */
export const temporalPath = join(folder, 'bin', 'temporal');

if (process.argv[1] === import.meta.filename && !existsSync(temporalPath)) {
  console.error("Installing Temporal's development server into test/cluster/ (once)...");
  const source = ['--override-channels', '-c', 'conda-forge', `temporalio-cli=${VERSION}`];
  try {
    execFileSync('micromamba', ['create', '-yq', '-p', folder, ...source], { stdio: ['ignore', 2, 2] });
  } catch (error) {
    console.error(
      `It could not be installed: ${error.message}\nInstall micromamba, or link ${temporalPath} to your own.`,
    );
    process.exitCode = 1;
  }
}
