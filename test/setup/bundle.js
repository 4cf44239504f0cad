// Joins the compiled modules into the few files that the package ships. Node takes longer to find and link hundreds of
// modules than to run them, and every program pays for that before its first answer.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { builtinModules, isBuiltin } from 'node:module';
import { basename, join } from 'node:path';
import { rolldown } from 'rolldown';
import { esmExternalRequirePlugin } from 'rolldown/plugins';
import { licencesOf } from '../../dist/runtime/console/build/licences.js';
import { checkout, readJson } from './checkout.js';
import { writeIfChanged } from './embed.js';

const FOLDER = join(checkout, 'dist/bundle');

/**
 * Each may load before a first answer, has dozens of modules, and shares no state with a user's own copy, as XState does.
 * What they import is inlined with them.
 */
const INLINED = ['diff', 'execa', 'kysely', 'zod'];

/** What is run or loaded by its path, from beside the other files. */
const PROGRAMS = {
  cli: 'dist/runtime/cli/main.js',
  host: 'dist/runtime/testing/conformance/host.js',
  'mcp-program': 'dist/runtime/testing/conformance/mcp-program.js',
  'session-workflow': 'dist/runtime/temporal/session-workflow.js',
  worker: 'dist/runtime/temporal/worker.js',
  internals: 'test/setup/internals.js',
};

/** They stay CommonJS, so that a user's bundler follows their `require`s. */
const COMMON_JS = ['dist/runtime/core/events/rxjs-parts.cjs', 'dist/store/sqlite/traced-driver.cjs'];

const read = (...path) => readFileSync(join(checkout, ...path), 'utf8');

const subpaths = Object.values(readJson(checkout, 'package.json').exports)
  .filter(({ types }) => types)
  .map(({ types, default: output }) => [basename(output, '.js'), types.replace(/\.d\.ts$/, '.js')]);

/** The modules that the main entry loads at once. */
const main = new Set();

/** Left to itself, the bundler cuts those into 50 files. The machines stay apart, since they also load in a browser. */
function groupOf(id, context) {
  if (main.size === 0) {
    main.add(join(checkout, 'dist/runtime/index.js'));
    for (const module of main)
      for (const imported of context.getModuleInfo(module)?.importedIds ?? []) main.add(imported);
  }
  if (!main.has(id)) return null;
  return id.startsWith(join(checkout, 'dist/machines')) ? 'machines' : 'main';
}

const isInlined = (id, importer = '') =>
  /^(\.|\/|dist\/|test\/)/.test(id) ||
  INLINED.includes(id.split('/')[0]) ||
  importer.startsWith(join(checkout, 'node_modules'));

const build = await rolldown({
  cwd: checkout,
  input: { ...Object.fromEntries(subpaths), ...PROGRAMS },
  platform: 'node',
  external: (id, importer) => id.endsWith('.cjs') || !(isBuiltin(id) || isInlined(id, importer)),
  // A user's bundler could not follow the inlined packages' `require` of Node's own modules. Ours, with `node:`, must stay.
  plugins: [esmExternalRequirePlugin({ external: builtinModules })],
  // Else the bundler's own helpers import `node:module`, and a Temporal workflow, which may not, imports them.
  treeshake: { moduleSideEffects: [{ test: /^node:/, external: true, sideEffects: false }] },
  makeAbsoluteExternalsRelative: false,
});
const { output } = await build.generate({
  chunkFileNames: 'part-[name].js',
  codeSplitting: { groups: [{ name: groupOf, debugName: 'main' }] },
  polyfillRequire: false,
  // One other character would make V8 hold and scan a whole file at two bytes for each.
  charset: 'ascii',
  comments: { jsdoc: false },
});

const files = new Map([
  ...output.map(({ fileName, code }) => [fileName, code]),
  ...COMMON_JS.map((path) => [basename(path), read(path)]),
  ['licenses.txt', licencesOf(output.flatMap(({ moduleIds }) => moduleIds))],
]);
for (const [name, text] of files) writeIfChanged(join(FOLDER, name), text);
for (const name of readdirSync(FOLDER)) if (!files.has(name)) rmSync(join(FOLDER, name));
