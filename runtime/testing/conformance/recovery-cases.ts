import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from '../../index.js';
import { startHost } from './start-host.js';
import { type Case, callTool, complete, finish, firstEvent, untilGone } from './steps.js';
import { watched } from './subject.js';

/** A conversation that goes on in another process. */
export const RECOVERY_CASES: Case[] = [
  {
    name: 'an approval outlives a killed host, and then lets its command run once in a continuation',
    confirms: 'resume',
    needs: 'permissions',
    async run(bench) {
      const { runtime, model, profile, cwd } = bench;
      const log = join(cwd, 'log');
      const call = { toolCalls: [profile.tools.command(`sh -c 'echo ran >> ${log}'`)] };
      model.add(call);
      const host = startHost(bench, { id: 'doomed' }, 'Remember quince, and run it.');
      await Promise.race([model.nextRequest(), host.exited]);
      const { id } = await firstEvent(await (await runtime.viewSession('doomed')).turn('first'), 'request.created');
      host.kill();
      await untilGone(await host.exited);
      assert.deepEqual(
        (await runtime.listRequests()).map((request) => [request.id, request.status]),
        [[id, 'parked']],
      );

      model.add(call);
      const continued = await finish((await runtime.respond(id, { type: 'approve' })).turn);
      assert.deepEqual(
        [continued.status, continued.all('request.created'), readFileSync(log, 'utf8')],
        ['completed', [], 'ran\n'],
      );
      assert.match(JSON.stringify(model.requests.at(-1)?.messages), /quince.*now approved/);
    },
  },
  {
    name: 'an idle session gives up its process after a command has ended, and wakes with its conversation',
    confirms: 'resume',
    async run(bench) {
      const pids: number[] = [];
      const adapters = [watched(bench.adapter, ({ pid }) => pids.push(pid))];
      const runtime = await createRuntime({ adapters, limits: { idleMs: 200 } });
      bench.defer(() => runtime.close());
      const session = await runtime.startSession({ ...bench.options, permissions: 'allow-all' });
      const events = session.events({ after: 'now' });
      await callTool(bench, session, bench.profile.tools.command('echo quince'));
      for await (const { type } of events) if (type === 'session.asleep') break;
      await untilGone(pids);
      await complete(session, 'Which?');
      assert.match(JSON.stringify(bench.model.requests.at(-1)?.messages), /Use a tool.*Which\?/);
    },
  },
];
