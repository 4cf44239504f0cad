import type Database from 'better-sqlite3';
import { messageOf, ReinsError } from '../../machines/contract/index.js';

// better-sqlite3 13 brings its binaries along, but crashes a Node older than 22. Version 12 has to download or compile
// one. pnpm and Yarn resolve a range without regard to the Node in use, so both are dependencies, 13 under an alias.

const PACKAGES = Number(process.versions.napi) >= 10 ? ['better-sqlite3-13', 'better-sqlite3'] : ['better-sqlite3'];

/** The constructor of better-sqlite3, in the newest version that is installed and works on this Node. */
export const Sqlite: typeof Database = await load();

async function load(): Promise<typeof Database> {
  let cause: unknown;
  for (const name of PACKAGES) {
    try {
      const { default: driver } = (await import(name)) as { default: typeof Database };
      // The binary is loaded with the first database.
      new driver(':memory:').close();
      return driver;
    } catch (error) {
      cause = error;
    }
  }
  throw new ReinsError(
    'not_installed',
    `SQLite is not installed for Node ${process.version}. Install optional dependencies, and let better-sqlite3 run its ` +
      `install script: \`npm rebuild better-sqlite3\`, or \`pnpm approve-builds\`. (${messageOf(cause).split('\n')[0]})`,
    { cause },
  );
}
