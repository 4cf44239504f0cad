import type Database from 'better-sqlite3';
import { messageOf, ReinsError } from '../../machines/contract/index.js';
import tracedDriver from './traced-driver.cjs';

// better-sqlite3 13 brings its binaries along, but crashes a Node older than 22. Version 12 has to download or compile
// one. pnpm and Yarn resolve a range without regard to the Node in use, so both are dependencies, 13 under an alias.

const PACKAGES = Number(process.versions.napi) >= 10 ? ['better-sqlite3-13', 'better-sqlite3'] : ['better-sqlite3'];

/** The constructor of better-sqlite3, in the newest version that is installed and works on this Node. */
export const Sqlite: typeof Database = load();

function load(): typeof Database {
  // No bundler follows this, so a bundle needs no setting for the native module, and finds it in a `node_modules` above itself.
  const installed = process.getBuiltinModule('node:module').createRequire(import.meta.url ?? __filename);
  let cause: unknown;
  for (const find of [...PACKAGES.map((name) => () => installed(name)), tracedDriver]) {
    try {
      const driver = find() as typeof Database;
      // The binary is loaded with the first database.
      new driver(':memory:').close();
      return driver;
    } catch (error) {
      if (find !== tracedDriver) cause = error;
    }
  }
  throw new ReinsError(
    'not_installed',
    `SQLite is not installed for Node ${process.version}. Install optional dependencies, and let better-sqlite3 run its ` +
      `install script: \`npm rebuild better-sqlite3\`, or \`pnpm approve-builds\`. ` +
      `For a bundle, install better-sqlite3 where it runs. (${messageOf(cause).split('\n')[0]})`,
    { cause },
  );
}
