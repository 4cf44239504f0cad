import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { steersDropped } from 'agent-reins/machines';
import { describe, expect, onTestFinished, test } from 'vitest';
import { collect, firstOf, newStore, scratch } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';
import { spending } from '../../support/spending.js';
import { backend } from '../../support/stores.js';

test.skipIf(backend.server).each(['works', 'asks'])(
  'a host that is killed as its steer resolves, while the agent %s, loses no steer and no denial',
  async (phase) => {
    const [store, cwd] = [newStore(), scratch()];
    const script = fileURLToPath(new URL('fixtures/steering-host.js', import.meta.url));
    const host = spawn(process.execPath, [script, store, phase], { stdio: 'inherit', env: {}, cwd });
    onTestFinished(() => host.kill('SIGKILL'));
    expect(await once(host, 'exit')).toEqual([null, 'SIGKILL']);

    const { run, agent } = await scripted(['Done.'], { store, cwd });
    const repeat = () => run('Build', { id: 'job', onInterrupted: 'continue', onRequest: () => ({ type: 'approve' }) });
    for (const { denied } of [await repeat(), await repeat()]) expect(denied).toMatchObject([{ rule: 'rm *' }]);
    expect(agent.prompts).toEqual([expect.stringMatching(/added to the task.*\n\nUse tabs\n\nKeep it short\n\n/)]);
  },
);

describe('a steer that the model had not read when a budget stopped it', () => {
  /** A turn that waits for a raise. Its agent took a steer, and dropped it at the stop. */
  async function stopped(store) {
    let work;
    const connection = {
      async prompt(turn) {
        if (work) return turn.end({ status: 'completed', text: turn.prompt });
        work = turn;
      },
      async steer() {},
      async cancel() {
        work.emit(steersDropped(1));
        work.end({ status: 'aborted' });
      },
    };
    const open = async (_, host) => {
      host.identify({ nativeId: 'one' });
      return connection;
    };
    const { runtime, start } = await scripted([], { store, adapter: { open } });
    const session = await start();
    const turn = await session.send('Build', { budget: { tokens: 100, onExceeded: 'ask' } });
    await turn.steer('Use tabs');
    work.emit(spending(100).emit);
    return { runtime, session, turn, request: (await firstOf(turn.events(), 'request.created')).data };
  }
  const warningsOf = async (turn) =>
    (await collect(turn.events())).flatMap(({ type, data }) => (type === 'warning' ? data.code : []));

  test('is given again after the raise, and is not called dropped', async () => {
    const { runtime, turn, request } = await stopped();
    await runtime.respond(request.id, { type: 'approve' });
    expect([await turn.text(), await warningsOf(turn)]).toEqual([expect.stringMatching(/Build\n\nUse tabs$/), []]);
  });

  test('is called dropped if the raise is denied', async () => {
    const { runtime, turn, request } = await stopped();
    await runtime.respond(request.id, { type: 'deny' });
    expect(await warningsOf(turn)).toEqual(['steer_dropped']);
  });

  test('is given again by the runtime that takes the raise after a restart', async () => {
    const store = newStore();
    const { runtime, request } = await stopped(store);
    await runtime.close();
    const second = await scripted(['Done.'], { store });
    await (await second.runtime.respond(request.id, { type: 'approve' })).turn.text();
    expect(second.agent.prompts).toEqual([expect.stringMatching(/Use tabs.*Build$/s)]);
  });
});
