import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { outsider } from '../../support/stores.js';
import { reinsHost } from './reins.js';

test('a session goes on after its transcript is deleted, and --no-store-conversation lasts for it', async () => {
  const host = await reinsHost({ script: ['One', 'Two', 'Three'] });
  const run = (...args) => host.run([...args, '--session', 'job']).done;
  await run('Remember quince');
  rmSync(join(host.home, '.claude/projects'), { recursive: true });
  expect(await run('Which?', '--no-store-conversation')).toMatchObject({ code: 0, stdout: 'Two\n' });
  expect(host.model.requests[1].messages[0].text).toContain('quince');
  expect((await run('Again')).code).toBe(0);
  expect(await (await outsider(host.store))('select * from conversation_pieces')).toEqual([]);

  await host.reins(['agents', 'add', 'private', 'claude', '--no-store-conversation']).done;
  expect(await host.json('agents', 'list')).toMatchObject([{ storeConversation: false }]);
});
