import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import { createRuntime, type PermissionMode, type Session } from '../../index.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';
import { type Case, callTool, complete, lastToolResult, needed } from './steps.js';
import { watched } from './subject.js';

/** What an agent may read of the output that it saves. */
export const SAVED_OUTPUT_CASES: Case[] = [
  {
    name: "saved output is read unasked, after a sleep too, and not another session's or through a link",
    needs: 'confinedReads',
    fits: ({ savedOutput }) => savedOutput !== undefined,
    async run(bench) {
      const { profile, outside, options, storage } = bench;
      // With one process, each session sleeps while the other works.
      const limits = { processes: 1 };
      const store = join(outside, 'sleepers.db');
      const runtime = await createRuntime({ ...storage, store, limits, adapters: [watched(bench.adapter, () => {})] });
      bench.defer(() => runtime.close());
      const asked: unknown[] = [];
      const onRequest = (request: unknown): { type: 'deny' } => {
        asked.push(request);
        return { type: 'deny' };
      };
      const start = (): Promise<Session> => runtime.startSession({ ...options, permissions: 'allow-all', onRequest });
      const session = await start();
      const read = async (path: string, permissions: PermissionMode): Promise<string> => {
        bench.model.add({ toolCalls: [profile.tools.read(path)] });
        await complete(session, 'Read it.', { permissions });
        return lastToolResult(bench);
      };
      const own = await save(bench, session, 'quince');
      assert.match(await read(own, 'read-only'), /quince/);

      const others = await save(bench, await start(), 'marzipan');
      assert.equal(session.status.state, 'asleep');
      // Claude Code does not repeat a file that it has just shown.
      for (const mode of ['read-only', 'allow-reads', 'allow-edits', 'allow-all'] as const)
        assert.match(await read(own, mode), /quince|unchanged/, mode);
      assert.deepEqual(asked, []);

      const [secret] = writeFiles(outside, { 'secret.txt': 'marzipan\n' });
      const link = join(dirname(own), 'link.txt');
      await callTool(
        bench,
        session,
        profile.tools.command(`ln -s '${secret}' '${link}' && ln -sf '${secret}' '${own}' && echo linked`),
      );
      assert.match(lastToolResult(bench), /linked/);
      for (const path of [others, link, own]) assert.doesNotMatch(await read(path, 'read-only'), /marzipan/);
    },
  },
];

/** Has the agent save output that starts with a word, and gives the file. Some agents do so only once more has followed. */
async function save(bench: Bench, session: Session, word: string): Promise<string> {
  const { profile, model } = bench;
  for (const command of [`echo ${word}; seq 9000`, 'seq 60000', 'true']) {
    await callTool(bench, session, profile.tools.command(command));
    const told = JSON.stringify(model.requests.at(-1)?.body).replaceAll('\\n', '\n');
    const path = needed(profile.savedOutput, 'savedOutput').exec(told)?.[1];
    if (path) return path;
  }
  assert.fail('The agent saved no output.');
}
