// Compiles the sources into dist/. Run as a script, it is `npm run build` and `prepare`.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { checkout, readJson } from './checkout.js';
import { EMBEDDED, embedFolder, embedPrograms } from './embed.js';

/** The console's page, which is bundled and has no source of the same name. */
const CONSOLE_FILES = 'runtime/console/public';

/** The code that the package ships. */
export const BUNDLE = 'bundle';

/** Brings dist/ up to date. Throws if the sources do not compile. */
export function build() {
  const { status } = spawnSync(join(checkout, 'node_modules/.bin/tsc'), { cwd: checkout, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error('The build failed. Mend the errors above, or run `npm ci` if tsc is missing.');
  removeOrphans(checkout);
  embedPrograms();
  runStep('test/setup/bundle.js');
  runStep('dist/runtime/console/build/main.js');
  embedFolder('console', CONSOLE_FILES);
  for (const bin of Object.values(readJson(checkout, 'package.json').bin)) chmodSync(join(checkout, bin), 0o755);
}

function runStep(script) {
  const { status } = spawnSync(process.execPath, [script], { cwd: checkout, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error(`The build failed in ${script}. Mend the errors above.`);
}

/** Removes the output of sources that are gone, which tsc leaves behind and `npm pack` would ship. */
export function removeOrphans(project) {
  for (const output of readdirSync(join(project, 'dist'), { recursive: true })) {
    if ([CONSOLE_FILES, EMBEDDED, BUNDLE].some((folder) => output.startsWith(folder))) continue;
    const source = sourceOf(output);
    if (source !== output && !existsSync(join(project, source))) rmSync(join(project, 'dist', output), { force: true });
  }
}

/** The source that tsc makes a file of dist/ from. Any other path comes back as it is. */
export function sourceOf(output) {
  return output.replace(/\.(c?)js$|\.d\.(c?)ts$/, '.$1$2ts');
}

if (realpathSync(process.argv[1]) === import.meta.filename) build();
