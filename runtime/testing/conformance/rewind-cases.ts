import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../write-files.js';
import { type Case, complete, firstEvent, recalled } from './steps.js';
import { emptyHome } from './travel-cases.js';

/** Going back to an earlier turn. */
export const REWIND_CASES: Case[] = [
  {
    name: 'a rewind takes back a turn and its command but no edit of yours, also for another home, and a fork at a turn has only the earlier ones',
    confirms: 'rewind',
    async run(bench) {
      const { runtime, model, profile, cwd, capabilities } = bench;
      const asks = capabilities.permissions !== 'unsupported';
      const session = await bench.start({ checkpoints: true, permissions: asks ? 'allow-reads' : 'allow-all' });
      await complete(session, 'Remember quince.');
      const kept = await session.send('Remember sloe.');
      await kept.outcome();
      model.add({ toolCalls: [profile.tools.command('echo stewed > jam.txt')] });
      const turn = await session.send('Remember medlar.');
      const request = asks ? await firstEvent(turn, 'request.created') : void (await turn.outcome());
      writeFiles(cwd, { 'notes.md': 'Written while the agent does nothing.\n' });
      if (request) await runtime.respond(request.id, { type: 'approve' });
      assert.match(await turn.diff(), /^\+\+\+ b\/jam\.txt\n@@.*\n\+stewed$/m);

      const { rewoundTurns } = await session.rewind(turn.id);
      assert.deepEqual([rewoundTurns, existsSync(join(cwd, 'jam.txt'))], [[turn.id], false]);
      assert.ok(existsSync(join(cwd, 'notes.md')));
      await session.close();
      const travels = capabilities.storeConversation !== 'unsupported';
      const reopened = await runtime.openSession(session.id, travels ? { env: emptyHome(bench) } : {});
      assert.deepEqual(await recalled(bench, reopened, 'Which?'), ['quince', 'sloe']);
      // A mark has to hold in the branch that the rewind has made.
      assert.deepEqual(await recalled(bench, await reopened.fork({ at: kept.id }), 'Which?'), ['quince']);
    },
  },
];
