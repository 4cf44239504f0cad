import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { offlineOptions } from '../offline.js';
import type { Bench } from './bench.js';
import { type Case, callTool, complete } from './steps.js';
import { SUBJECT } from './subject.js';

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
];

/** Makes a second home, and gives the `env` that moves a session there. */
export function emptyHome({ model, profile, options, home: first }: Bench): NodeJS.ProcessEnv {
  const home = `${first} elsewhere`;
  mkdirSync(home);
  const unset = Object.fromEntries(Object.keys(options.env ?? {}).map((name) => [name, undefined]));
  return { ...unset, ...offlineOptions(SUBJECT, { model, home, profile }).env };
}
