// Makes the modules that `#embedded/*` names, from what is already in dist/.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { checkout, readJson } from './checkout.js';

export const EMBEDDED = 'embedded';

/** The code that runs outside the host: for each module, its entry points under the names that they get. */
const PROGRAMS = {
  reaper: { 'reaper.mjs': 'process/reaper.js' },
  'check-thread': { 'main.mjs': '../runtime/core/schema/check-thread.js' },
  'pi-extension': { 'start.mjs': 'pi/extension/start.js', 'main.mjs': 'pi/extension/main.js' },
  'opencode-plugin': { 'index.js': 'opencode/gate-plugin.js' },
  'acp-preloads': { gemini: 'acp/preload/gemini.js', 'claude-code': 'acp/preload/claude-code.js' },
};

/** Bundles each program with what it imports, and notes the package's version. */
export function embedPrograms() {
  // This file is loaded before any package is installed.
  const { buildSync } = createRequire(import.meta.url)('esbuild');
  const bundle = (path) => {
    const options = { absWorkingDir: join(checkout, 'dist/adapters'), entryPoints: [path], write: false };
    return buildSync({ ...options, bundle: true, platform: 'node', format: 'esm' }).outputFiles[0].text;
  };
  for (const [name, entries] of Object.entries(PROGRAMS)) {
    embed(
      name,
      Object.entries(entries).map(([file, path]) => [file, bundle(path)]),
    );
  }
  embed('package', [['version', readJson(checkout, 'package.json').version]]);
}

/** Embeds the files of a folder in dist/. */
export function embedFolder(name, folder) {
  const paths = readdirSync(join(checkout, 'dist', folder)).map((file) => join(checkout, 'dist', folder, file));
  embed(
    name,
    paths.map((path) => [basename(path), readFileSync(path, 'utf8')]),
  );
}

function embed(name, files) {
  const text = `export default ${JSON.stringify(Object.fromEntries(files), null, 2)};\n`;
  writeIfChanged(join(checkout, 'dist', EMBEDDED, `${name}.js`), text);
}

/** A module that is current is left alone, since a test may be loading it. */
export function writeIfChanged(path, text) {
  mkdirSync(join(path, '..'), { recursive: true });
  if (!existsSync(path) || readFileSync(path, 'utf8') !== text) writeFileSync(path, text);
}
