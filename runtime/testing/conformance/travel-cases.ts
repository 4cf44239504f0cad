import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../../index.js';
import { offlineOptions } from '../offline.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';
import { type Case, callTool, complete, recalled } from './steps.js';
import { SUBJECT } from './subject.js';

const LOGIN = 'made-up-login-of-the-first-home';

/** A conversation that goes on in another home. */
export const TRAVEL_CASES: Case[] = [
  {
    name: 'a conversation travels through the store to an empty home, and back to one that has an older version',
    confirms: 'storeConversation',
    async run(bench) {
      const { runtime, model, profile, options, capabilities } = bench;
      const session = await bench.start({ permissions: 'allow-all' });
      await callTool(bench, session, profile.tools.command('echo quince'));
      // An agent may save a branch as a reference into its original.
      if (capabilities.rewind !== 'unsupported') {
        const turn = await session.send('Remember damson.');
        await turn.outcome();
        await session.rewind(turn.id, { files: false });
      }
      await session.close();

      for (const [env, prompt, known] of [
        [emptyHome(bench), 'Remember medlar.', /Use a tool.*quince.*Remember medlar/],
        [options.env, 'Which?', /Use a tool.*quince.*Remember medlar.*Which\?/],
      ] as const) {
        const opened = await runtime.openSession(session.id, { env });
        await complete(opened, prompt);
        assert.match(JSON.stringify(model.requests.at(-1)?.body), known);
        assert.doesNotMatch(JSON.stringify(model.requests.at(-1)?.body), /damson/);
        await opened.close();
      }
      const rows = await (await runtime.viewSession(session.id)).transcript();
      assert.deepEqual(
        rows.filter((row) => row.type === 'warning' && /conversation/.test(row.text)),
        [],
      );
    },
  },
  {
    name: 'a session that kept no copy gains one when it is opened, which brings no login along and is deleted with the session',
    confirms: 'storeConversation',
    async run(bench) {
      const { runtime, adapter, options, home, storage } = bench;
      const session = await bench.start({ storeConversation: false });
      await complete(session, 'Remember quince.');
      await session.close();
      const store = await openStore(storage.store);
      bench.defer(() => store.close());
      const hasCopy = async (): Promise<boolean> => (await store.conversations?.record(session.id)) !== undefined;
      assert.equal(await hasCopy(), false);

      const login = adapter.home?.login;
      if (login) writeFiles(home, { [join(login.folder, login.file)]: JSON.stringify({ unused: { key: LOGIN } }) });
      await (await runtime.openSession(session.id, { env: options.env, storeConversation: true })).close();
      const env = emptyHome(bench);
      const moved = await runtime.openSession(session.id, { env });
      assert.deepEqual(await recalled(bench, moved, 'Which?'), ['quince']);
      await moved.close();
      assert.equal(spawnSync('grep', ['-rq', LOGIN, `${env.HOME}`]).status, 1);

      assert.equal(await hasCopy(), true);
      await runtime.deleteSession(session.id);
      assert.equal(await hasCopy(), false);
    },
  },
];

/** Makes a second home, and gives the `env` that moves a session there. */
export function emptyHome({ model, profile, options, home: first }: Bench): NodeJS.ProcessEnv {
  const home = `${first} elsewhere`;
  mkdirSync(home);
  const unset = Object.fromEntries(Object.keys(options.env ?? {}).map((name) => [name, undefined]));
  return { ...unset, ...offlineOptions(SUBJECT, { model, home, profile }).env };
}
