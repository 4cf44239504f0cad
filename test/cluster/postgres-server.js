import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import pg from 'pg';
import { afterAll, onTestFinished } from 'vitest';
import { freePort } from '../executors/sshd.js';

const DEBIAN = '/usr/lib/postgresql';
/** PostgreSQL refuses to run as root. */
const NOBODY = 65_534;

/**
 * Starts a PostgreSQL server on loopback for the current file, in a throwaway folder. Call it at the top of the file.
 * `url` is that of an empty database, and `database()` gives the URL of another. Outside a test, `atEnd` takes what stops it.
 */
export async function startPostgres(atEnd = afterAll) {
  const folder = mkdtempSync(join(tmpdir(), 'reins-postgres-'));
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const manner = { ...user, cwd: folder, env: { PATH: searchPath() } };
  const port = await freePort();
  const urlOf = (database) => `postgres://reins@127.0.0.1:${port}/${database}`;
  let server;
  let databases = 0;

  async function start() {
    const settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', 'fsync=off', 'max_connections=300'];
    const args = ['-D', folder, '-p', `${port}`, ...settings.flatMap((setting) => ['-c', setting])];
    server = spawn('postgres', args, { ...manner, stdio: ['ignore', 'ignore', 'pipe'] });
    const log = [];
    await new Promise((resolve, reject) => {
      server.once('close', () => reject(new Error(`PostgreSQL did not start:\n${log.join('\n')}`)));
      createInterface(server.stderr).on('line', (line) =>
        line.includes('ready to accept connections') ? resolve() : log.push(line),
      );
    });
  }

  /** With `crash`, it ends as in a power cut, and recovers when it is started. */
  async function stop({ crash = false } = {}) {
    if (server?.kill(crash ? 'SIGQUIT' : 'SIGINT')) await once(server, 'exit');
  }

  atEnd(async () => {
    await stop({ crash: true });
    rmSync(folder, { recursive: true });
  });
  const setup = ['--username=reins', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync'];
  execFileSync('initdb', ['-D', folder, ...setup], manner);
  await start();
  return {
    url: urlOf('postgres'),
    port,
    start,
    stop,
    connect,
    restart: (how) => stop(how).then(start),
    async database(clause = '') {
      const name = `test_${++databases}`;
      const client = new pg.Client(urlOf('postgres'));
      await client.connect();
      await client.query(`create database ${name} ${clause}`).finally(() => client.end());
      return urlOf(name);
    },
  };
}

/** A connection for the current test, as a function from a statement to its rows. */
async function connect(connectionString, schema = 'reins') {
  const client = new pg.Client({ connectionString, options: `-c search_path=${schema}` }).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return async (text) => (await client.query(text)).rows;
}

/** Debian keeps the server's programs off the PATH. */
function searchPath() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  return [...versions.map((version) => join(DEBIAN, version, 'bin')), process.env.PATH].join(':');
}
