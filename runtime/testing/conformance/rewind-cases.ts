import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../write-files.js';
import { startHost } from './start-host.js';
import {
  type Case,
  callTool,
  complete,
  firstEvent,
  inWorkspace,
  lastToolResult,
  recalled,
  untilGone,
} from './steps.js';
import { emptyHome } from './travel-cases.js';

const STASH_AND_STAGE = 'echo 1 > draft; git add draft; git stash; echo 2 > draft; git add draft';
const GIT_STATE = 'git ls-files --stage; git for-each-ref; git stash list; ls -R .git/hooks';

/** Going back to an earlier turn. */
export const REWIND_CASES: Case[] = [
  {
    name: 'a rewind takes back a turn and its command but no edit of yours, also for another home, and a fork at a turn has only the earlier ones',
    confirms: 'rewind',
    async run(bench) {
      const { runtime, model, profile, cwd, capabilities } = bench;
      const asks = capabilities.permissions !== 'unsupported';
      inWorkspace(bench, `echo '*.log' >> .gitignore; git add .; git commit -m Ignore; ${STASH_AND_STAGE}`);
      const ofGit = inWorkspace(bench, GIT_STATE);
      const session = await bench.start({ checkpoints: true, permissions: asks ? 'allow-reads' : 'allow-all' });
      await complete(session, 'Remember quince.');
      const kept = await session.send('Remember sloe.');
      await kept.outcome();
      model.add({ toolCalls: [profile.tools.command('echo stewed | tee jam.txt jam.log')] });
      const turn = await session.send('Remember medlar.');
      const request = asks ? await firstEvent(turn, 'request.created') : void (await turn.outcome());
      writeFiles(cwd, { 'notes.md': 'Written while the agent does nothing.\n' });
      if (request) await runtime.respond(request.id, { type: 'approve' });
      assert.match(await turn.diff(), /^\+\+\+ b\/jam\.txt\n@@.*\n\+stewed$/m);

      const { rewoundTurns } = await session.rewind(turn.id);
      assert.deepEqual([rewoundTurns, existsSync(join(cwd, 'jam.txt'))], [[turn.id], false]);
      assert.ok(['notes.md', 'jam.log'].every((name) => existsSync(join(cwd, name))));
      assert.equal(inWorkspace(bench, GIT_STATE), ofGit);
      const marked = (await session.transcript()).filter((row) => row.rewound).map((row) => row.turnId);
      assert.deepEqual([...new Set(marked)], [turn.id]);
      await session.close();
      const travels = capabilities.storeConversation !== 'unsupported';
      const reopened = await runtime.openSession(session.id, travels ? { env: emptyHome(bench) } : {});
      assert.deepEqual(await recalled(bench, reopened, 'Which?'), ['quince', 'sloe']);
      // A mark has to hold in the branch that the rewind has made.
      assert.deepEqual(await recalled(bench, await reopened.fork({ at: kept.id }), 'Which?'), ['quince']);
    },
  },
  {
    name: 'outside a repository, a rewind whose host is killed is undone by the next open, and one that overwrites your edit needs force and can be undone',
    confirms: 'rewind',
    async run(bench) {
      const { runtime, model, profile, outside: cwd } = bench;
      const jam = join(cwd, 'jam.txt');
      const first = await bench.start({ cwd, checkpoints: true, permissions: 'allow-all' });
      await complete(first, 'Remember quince.');
      model.add({ toolCalls: [profile.tools.command('echo stewed > jam.txt')] });
      const { turnId } = await first.run('Remember medlar.');
      await first.close();
      await untilGone(await startHost(bench, { id: first.id }, '', { reopens: true, diesRewinding: turnId }).exited);
      assert.equal(existsSync(jam), false);

      const session = await runtime.openSession(first.id);
      await callTool(bench, session, profile.tools.command('cat jam.txt'));
      assert.match(lastToolResult(bench), /stewed/);
      assert.deepEqual(await recalled(bench, session, 'Which?'), ['quince', 'medlar']);
      assert.ok((await session.transcript()).some((row) => row.type === 'warning' && /been undone/.test(row.text)));

      writeFiles(cwd, { 'jam.txt': 'mine\n' });
      await assert.rejects(session.rewind(turnId), { code: 'unsaved_work', message: /jam\.txt/ });
      const forced = await session.rewind(turnId, { conversation: false, force: true });
      assert.equal(existsSync(jam), false);
      await session.rewind(forced.id, { conversation: false });
      assert.equal(readFileSync(jam, 'utf8'), 'mine\n');
      assert.deepEqual(await recalled(bench, session, 'Which?'), ['quince', 'medlar']);
    },
  },
];
