import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import Database from 'better-sqlite3';

/** Fails if killed hosts have left a process, anything in their `temp` folder, or an unsound `agents.db` in `folder`. */
export async function assertNothingLeft(folder, temp) {
  for (let waits = 0; survivors(folder).length > 0 && waits < 100; waits++) await delay(100);
  assert.deepEqual(
    [survivors(folder), readdirSync(temp, { recursive: true }).filter((path) => path !== `reins-${process.getuid()}`)],
    [[], []],
  );
  const database = new Database(join(folder, 'agents.db'), { readonly: true });
  assert.deepEqual(
    [database.pragma('integrity_check', { simple: true }), database.pragma('foreign_key_check')],
    ['ok', []],
  );
  database.close();
}

/** The agents and their commands have a path in the folder in their environment. */
function survivors(folder) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`=${folder}/`);
    } catch {
      return false;
    }
  });
}
