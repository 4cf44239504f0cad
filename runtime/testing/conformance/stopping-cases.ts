import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Session, Turn } from '../../index.js';
import type { Bench } from './bench.js';
import { startHost } from './start-host.js';
import { type Case, complete, firstEvent, scriptEndlessCommand, untilGone } from './steps.js';

/** Cancels, and the death of either side. */
export const STOPPING_CASES: Case[] = [
  {
    name: 'a cancel while text streams ends the turn, and the next one works',
    async run(bench) {
      bench.model.add({ text: ['Let me think ', 'about '], end: 'hang' });
      const session = await bench.start();
      const turn = await session.send('Think.');
      await firstEvent(turn, 'message.delta');
      await cancelAndGoOn(bench, session, turn);
    },
  },
  {
    name: 'a cancel straight after the send is not lost',
    async run(bench) {
      bench.fallback = { hang: true };
      const session = await bench.start();
      const turn = await session.send('Think.');
      await turn.cancel();
      assert.equal((await turn.outcome()).status, 'cancelled');
    },
  },
  {
    name: 'a cancel during a tool ends its command, and the next turn works',
    async run(bench) {
      const { started } = await scriptEndlessCommand(bench);
      const session = await bench.start({ permissions: 'allow-all' });
      const turn = await session.send('Run it.');
      const { ended } = await started;
      await cancelAndGoOn(bench, session, turn);
      await ended;
    },
  },
  {
    name: 'a cancel during a request expires it, and the next turn works',
    confirms: 'permissions',
    async run(bench) {
      bench.model.add({ toolCalls: [bench.profile.tools.command('touch touched')] });
      const session = await bench.start();
      const turn = await session.send('Run it.');
      const { id } = await firstEvent(turn, 'request.created');
      await cancelAndGoOn(bench, session, turn);
      await assert.rejects(bench.runtime.respond(id, { type: 'approve' }), { code: 'request_expired' });
      assert.ok(!existsSync(join(bench.cwd, 'touched')));
    },
  },
  {
    name: 'a killed agent fails its turn, retires its session and takes its command with it',
    async run(bench) {
      const { started } = await scriptEndlessCommand(bench);
      const session = await bench.start({ permissions: 'allow-all' });
      const turn = await session.send('Run it.');
      const { ended } = await started;
      process.kill(bench.launches.at(-1)?.pid as number, 'SIGKILL');
      const { status, error } = await turn.outcome();
      assert.deepEqual([status, error?.code, error?.uncertain, error?.retryable], ['failed', 'crashed', true, true]);
      await assert.rejects(session.send('Again.'), { code: 'session_retired' });
      await ended;
    },
  },
  {
    name: 'a killed host leaves no process, makes no further model call, and its turn is interrupted',
    async run(bench) {
      const { started } = await scriptEndlessCommand(bench);
      const host = startHost(bench, { id: 'doomed', permissions: 'allow-all' }, 'Run it.');
      const { ended } = await Promise.race([started, host.exited.then(() => assert.fail('The host ended by itself.'))]);
      host.kill();
      await Promise.all([ended, untilGone(await host.exited)]);
      assert.equal(bench.model.requests.length, 1);
      const turn = await (await bench.runtime.viewSession('doomed')).turn('first');
      assert.equal((await turn.outcome()).status, 'interrupted');
    },
  },
];

async function cancelAndGoOn({ model }: Bench, session: Session, turn: Turn): Promise<void> {
  await turn.cancel();
  const { status, error } = await turn.outcome();
  assert.ifError(error);
  assert.equal(status, 'cancelled');
  model.add('Back again.');
  assert.equal((await complete(session, 'Are you there?')).text, 'Back again.');
}
