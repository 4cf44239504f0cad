import assert from 'node:assert/strict';
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Session, Turn } from '../../index.js';
import { writeFiles } from '../write-files.js';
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
      await Promise.all([ended, killHost(bench, host)]);
    },
  },
  {
    name: 'a killed host makes no further model call with an approval pending either',
    confirms: 'permissions',
    async run(bench) {
      bench.model.add({ toolCalls: [bench.profile.tools.command('touch touched')] });
      const called = bench.model.nextRequest();
      const host = startHost(bench, { id: 'doomed' }, 'Run it.');
      await Promise.race([called, host.exited.then(() => assert.fail('The host ended by itself.'))]);
      await firstEvent(await (await bench.runtime.viewSession('doomed')).turn('first'), 'request.created');
      await killHost(bench, host);
      assert.ok(!existsSync(join(bench.cwd, 'touched')));
    },
  },
  {
    name: 'a turn that is closed, or whose agent is killed, keeps the usage of its steps',
    confirms: 'usage',
    async run(bench) {
      const [note = ''] = writeFiles(bench.cwd, { 'note.txt': 'A note.\n' });
      const step = { toolCalls: [bench.profile.tools.read(note)], usage: { inputTokens: 100, outputTokens: 7 } };
      const kill = (): unknown => process.kill(bench.launches.at(-1)?.pid as number, 'SIGKILL');
      for (const stop of [(session: Session) => session.close({ force: true }), kill]) {
        bench.model.add(step, step, { text: 'Thinking it ov', end: 'hang', usage: { inputTokens: 0 } });
        const session = await bench.start({ permissions: 'allow-all' });
        const turn = await session.send('Read it twice.');
        await firstEvent(turn, 'message.delta');
        await stop(session);
        const { status, usage } = await turn.outcome();
        assert.deepEqual([status === 'completed', usage.inputTokens, usage.outputTokens], [false, 200, 14]);
      }
    },
  },
];

/** Kills a host in its first turn, and counts the model's calls once nothing is left that could make one. */
async function killHost(bench: Bench, host: ReturnType<typeof startHost>): Promise<void> {
  const working = processesIn(bench.cwd);
  host.kill();
  await untilGone([...working, ...(await host.exited)]);
  assert.equal(bench.model.requests.length, 1);
  const turn = await (await bench.runtime.viewSession('doomed')).turn('first');
  assert.equal((await turn.outcome()).status, 'interrupted');
}

/** The processes that work in a folder. Over ssh, the host knows only the pid of its client. The far end is always Linux. */
function processesIn(folder: string): number[] {
  const worksThere = (pid: string): boolean => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === folder;
    } catch {
      // It has ended, or is another user's.
      return false;
    }
  };
  const pids = process.platform === 'linux' ? readdirSync('/proc').filter((name) => /^\d+$/.test(name)) : [];
  return pids.filter(worksThere).map(Number);
}

async function cancelAndGoOn({ model }: Bench, session: Session, turn: Turn): Promise<void> {
  await turn.cancel();
  const { status, error } = await turn.outcome();
  assert.ifError(error);
  assert.equal(status, 'cancelled');
  model.add('Back again.');
  assert.equal((await complete(session, 'Are you there?')).text, 'Back again.');
}
