import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { modernNode } from '../agents/install.js';
import { MODERN_NODE } from '../agents/modern-node.js';
import { checkout, readJson } from '../setup/checkout.js';

const PNPM = '10.34.11';
const NEXT = ['next@16.5.3', 'react@19.3.1', 'react-dom@19.3.1'];
const { dependencies, peerDependencies } = readJson(checkout, 'package.json');
/** The oldest that the package claims to work with. A second copy would be the newest. */
const OLDEST_XSTATE = peerDependencies.xstate.replace('^', '');
/** The docs' examples import these, and pnpm shows a project only the packages that it has added itself. */
const IMPORTED = ['rxjs', 'zod'].map((name) => `${name}@${dependencies[name]}`);

/**
 * The projects under `root` that install the package. Each has a tree of its own, since an addon fits one Node.
 * `xstate` is the version that one depends on itself. One that `isBare` cannot import what the examples do.
 */
export function consumers(root) {
  const tarball = tarballIn(root);
  const current = { node: process.execPath, version: process.version };
  const node24 = { node: modernNode, version: `v${MODERN_NODE}` };
  const pnpm = { source: tarball, ...current, withPnpm: true };
  return [
    { name: 'tarball', source: tarball, ...current },
    { name: 'git', source: `git+${pathToFileURL(checkout)}`, ...current },
    // From Node 22 on, SQLite needs no install script.
    { name: 'tarball-node-24', source: tarball, ...node24, flags: ['--ignore-scripts'], xstate: OLDEST_XSTATE },
    { name: 'pnpm', ...pnpm, flags: ['--allow-build=better-sqlite3', ...IMPORTED], xstate: OLDEST_XSTATE },
    { name: 'pnpm-bare', ...pnpm, ...node24, flags: ['--ignore-scripts'], isBare: true },
  ].map((consumer) => ({ ...consumer, folder: join(root, consumer.name) }));
}

/** The project under `root` whose programs bundle the package. */
export function bundledProject(root) {
  return join(root, 'bundled');
}

function tarballIn(root) {
  return join(root, `agent-reins-${readJson(checkout, 'package.json').version}.tgz`);
}

/** Installs the package as users do. The git install takes the last commit. */
export function installAll(root) {
  const env = { ...process.env, npm_config_better_sqlite3_local_prebuilds: packSqlite(root) };
  npm(['pack', '--pack-destination', root], checkout, env);
  const pnpm = installPnpm(join(root, 'tools'), env);
  for (const { name, source, node, folder, withPnpm, xstate, flags = [] } of consumers(root)) {
    console.log(`Installing the package: ${name}`);
    mkdirSync(folder);
    writeFileSync(
      join(folder, 'package.json'),
      JSON.stringify({ private: true, type: 'module', dependencies: { xstate } }),
    );
    const onNode = { ...env, PATH: dirname(node) + delimiter + env.PATH };
    if (withPnpm) pnpm(['add', ...flags, source], folder, onNode);
    else npm(['install', '--no-audit', '--no-fund', ...flags, source], folder, onNode);
    cpSync(join(import.meta.dirname, 'consumer'), folder, { recursive: true });
  }
  console.log('Installing the package: beside Next.js');
  const bundled = bundledProject(root);
  const client = `@temporalio/client@${readJson(checkout, 'node_modules/@temporalio/client/package.json').version}`;
  cpSync(join(import.meta.dirname, 'bundled'), bundled, { recursive: true });
  writeFileSync(join(bundled, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  npm(['install', '--no-audit', '--no-fund', tarballIn(root), ...NEXT, client], bundled, env);
}

/** Gives a function like `npm`. All that pnpm keeps lies in `folder`. */
function installPnpm(folder, env) {
  npm(['install', '--no-audit', '--no-fund', '--prefix', folder, `pnpm@${PNPM}`], checkout, env);
  const own = ['store', 'cache', 'state'].map((name) => `--config.${name}-dir=${join(folder, name)}`);
  return (args, cwd, env) =>
    execFileSync(join(folder, 'node_modules/.bin/pnpm'), [...args, ...own, '--loglevel=error'], {
      cwd,
      env,
      stdio: ['ignore', 2, 2],
    });
}

function npm(args, cwd, env) {
  execFileSync('npm', [...args, '--loglevel=error'], { cwd, env, stdio: ['ignore', 'ignore', 'inherit'] });
}

/**
 * Offers the checkout's SQLite addon to better-sqlite3's install script in place of its download, which spares three
 * compiles where that download fails. The script takes it only for the same version, Node and platform.
 */
function packSqlite(root) {
  const folder = join(checkout, 'node_modules/better-sqlite3');
  const addon = 'build/Release/better_sqlite3.node';
  const target = `node-v${process.versions.modules}-${process.platform}-${process.arch}`;
  const archive = join(root, `better-sqlite3-v${readJson(folder, 'package.json').version}-${target}.tar.gz`);
  if (existsSync(join(folder, addon))) execFileSync('tar', ['-czf', archive, '-C', folder, addon]);
  return root;
}
