// Checks the installs that install.js made under the folder in the first argument.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, posix } from 'node:path';
import { describe, test } from 'node:test';
import { agentPath } from '../agents/install.js';
import { BUNDLE, sourceOf } from '../setup/build.js';
import { checkout, readJson } from '../setup/checkout.js';
import { EMBEDDED } from '../setup/embed.js';
import './bundles.js';
import { consumers } from './install.js';
import { STRICTNESS, writeExamples, writeTsconfig } from './typescript.js';

for (const { name, folder, node, version, xstate, isBare } of consumers(process.argv[2])) {
  const installed = join(folder, 'node_modules/agent-reins');
  const manifest = readJson(installed, 'package.json');
  const subpaths = Object.keys(manifest.exports)
    .filter((path) => path !== './package.json')
    .map((path) => posix.join(manifest.name, path));

  let listing;
  const files = () => (listing ??= readdirSync(folder, { recursive: true }));

  const run = (command, ...args) => {
    const env = {
      PATH: [dirname(node), dirname(agentPath('claude')), '/usr/bin', '/bin'].join(delimiter),
      HOME: folder,
    };
    const { status, stdout, stderr, error } = spawnSync(command, args, { cwd: folder, env, timeout: 120_000 });
    assert.equal(status, 0, `${error ?? ''}${stdout}${stderr}`);
    return `${stdout}`;
  };

  describe(`${name}, on Node ${version}`, () => {
    test(`there is one copy of XState, ${xstate ? `the project's own ${xstate}` : 'which the package brought'}`, () => {
      // A recursive listing follows pnpm's links.
      const copies = new Set(
        files()
          .filter((path) => /(^|\/)node_modules\/xstate\/package\.json$/.test(path))
          .map((path) => realpathSync(join(folder, path))),
      );
      assert.equal(copies.size, 1, [...copies].join('\n'));
      if (xstate) assert.equal(readJson(dirname([...copies][0]), 'package.json').version, xstate);
    });

    test('a workflow is carried on after a restart, and sends its prompt once', () => {
      assert.deepEqual(JSON.parse(run('node', 'workflow.js', isBare ? '--bare' : '')), {
        output: { steps: ['Read', 'Mend'] },
        prompts: ['Plan the fix'],
      });
    });

    if (isBare) return;

    test('the library and the reins command each run a turn on the real CLI, into a file store', () => {
      assert.deepEqual(JSON.parse(run('node', 'turns.js')), {
        node: version,
        library: 'From the library.',
        written: 'Hello',
        command: 'From the command.\n',
        storedSessions: 2,
        outsideAttempts: [],
      });
    });

    test('reins serve serves the console and the API', () => {
      assert.deepEqual(JSON.parse(run('node', 'serve.js')), {
        title: 'Reins',
        '/main.js': true,
        '/main.css': true,
        '/icon.svg': true,
        '/licenses.txt': true,
        '/api/openapi.json': true,
        withoutToken: 401,
        exitCode: 0,
      });
    });

    test('the PostgreSQL store says how to get its driver, which is not installed with it', () => {
      assert.match(run('node', 'postgres.js'), /^not_installed .*npm install pg\n$/);
    });

    test('reins --version gives the version of the package', () => {
      assert.equal(run(join(folder, 'node_modules/.bin/reins'), '--version'), `${manifest.version}\n`);
    });

    const imports = subpaths.map((subpath, index) => `export * as module${index} from '${subpath}';\n`);

    test(`${subpaths.join(', ')} load`, () => {
      // Only Temporal's bundler loads that one, and these installs have no optional peer.
      writeFileSync(join(folder, 'subpaths.js'), imports.filter((line) => !line.includes('/workflow')).join(''));
      run('node', 'subpaths.js');
    });

    for (const [strictness, options] of Object.entries(STRICTNESS)) {
      test(`their types, and the examples in the docs, pass ${strictness}`, () => {
        writeFileSync(join(folder, 'subpaths.ts'), imports.join(''));
        writeTsconfig(folder, options, [
          'subpaths.ts',
          'usage.ts',
          'options.ts',
          'actors.ts',
          ...writeExamples(folder),
        ]);
        run(join(checkout, 'node_modules/.bin/tsc'));
      });
    }

    test('it holds only the manual and the output of sources that exist', () => {
      const stray = readdirSync(installed, { recursive: true }).filter((path) => !belongs(path));
      assert.deepEqual(stray, []);
    });

    test('installing it brings no agent CLI', () => {
      const { dependencies, devDependencies } = readJson(checkout, 'test/agents/package.json');
      const clis = Object.keys({ ...dependencies, ...devDependencies });
      assert.deepEqual(
        files().filter((path) => clis.some((cli) => path.endsWith(cli))),
        [],
      );
    });
  });
}

function belongs(path) {
  // pnpm puts its links to commands there.
  if (/^node_modules(\/\.bin.*)?$/.test(path)) return true;
  if (!path.startsWith('dist/'))
    return /^(dist|docs(\/.*)?|package\.json|LICENSE|README\.md|CHANGELOG\.md)$/.test(path);
  if ([EMBEDDED, BUNDLE].some((folder) => path.startsWith(`dist/${folder}`))) return true;
  return existsSync(join(checkout, sourceOf(path.slice('dist/'.length))));
}
