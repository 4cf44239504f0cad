import { expect, test, vi } from 'vitest';
import { diaryAgent } from '../../support/diary-agent.js';
import { newStore, scratch } from '../../support/puppet.js';
import { outsider } from '../../support/stores.js';
import { served } from './support.js';

test("a client can turn a session's copy off, and cannot turn it on against its agent", async () => {
  const store = newStore();
  vi.stubEnv('HOME', scratch());
  const { api, runtime } = await served(undefined, { store, adapter: { open: diaryAgent().open } });
  expect((await api.post('/sessions', { agent: 'scripted', storeConversation: true })).status).toBe(400);
  const sessions = [await api.start({ storeConversation: false }), await api.start()];
  for (const { id } of sessions) await (await api.prompt(id)).until('turn.completed');
  await runtime.close();
  const copied = await (await outsider(store))('select id from sessions join conversations on session_key = key');
  expect(copied).toEqual([{ id: sessions[1].id }]);
});
