import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Case, complete, recalled } from './steps.js';
import { emptyHome } from './travel-cases.js';

/** Going back to an earlier turn. */
export const REWIND_CASES: Case[] = [
  {
    name: 'a rewind takes back a turn and its command, also for another home, and a fork at a turn has only the earlier ones',
    confirms: 'rewind',
    async run(bench) {
      const { runtime, model, profile, cwd, capabilities } = bench;
      const session = await bench.start({ checkpoints: true, permissions: 'allow-all' });
      await complete(session, 'Remember quince.');
      const kept = await session.send('Remember sloe.');
      await kept.outcome();
      model.add({ toolCalls: [profile.tools.command('echo stewed > jam.txt')] });
      const turn = await session.send('Remember medlar.');
      assert.match(await turn.diff(), /^\+\+\+ b\/jam\.txt\n@@.*\n\+stewed$/m);

      const { rewoundTurns } = await session.rewind(turn.id);
      assert.deepEqual([rewoundTurns, existsSync(join(cwd, 'jam.txt'))], [[turn.id], false]);
      await session.close();
      const travels = capabilities.storeConversation !== 'unsupported';
      const reopened = await runtime.openSession(session.id, travels ? { env: emptyHome(bench) } : {});
      assert.deepEqual(await recalled(bench, reopened, 'Which?'), ['quince', 'sloe']);
      // A mark has to hold in the branch that the rewind has made.
      assert.deepEqual(await recalled(bench, await reopened.fork({ at: kept.id }), 'Which?'), ['quince']);
    },
  },
];
