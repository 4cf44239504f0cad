import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { realAgent } from '../../support/real-agent.js';

test("listing the models leaves no conversation in opencode's database", async () => {
  const { runtime, options, start, home } = await realAgent('opencode');
  const session = await start();
  const { nativeId } = session.status;
  await session.close();
  expect(await runtime.listModels(options())).not.toEqual([]);
  const database = new Database(join(home, '.local/share/opencode/reins.db'));
  const ids = database.prepare('select id from session_v2').pluck().all();
  database.close();
  expect(ids).toEqual([nativeId]);
});
