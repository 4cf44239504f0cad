import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Clock, createRuntime, type RequestHandler } from '../../index.js';
import type { ScriptedReply } from '../model/index.js';
import { startHost } from './start-host.js';
import { type Case, callTool, complete, finish, firstEvent, merged, untilGone } from './steps.js';
import { watched } from './subject.js';

const HOUR_MS = 3_600_000;

/** A conversation that goes on in another process. */
export const RECOVERY_CASES: Case[] = [
  {
    name: 'an approval outlives a killed host, and then lets its command run once in a continuation',
    confirms: 'resume',
    needs: 'permissions',
    async run(bench) {
      const { runtime, model, profile, cwd } = bench;
      const log = join(cwd, 'log');
      const call = { toolCalls: [profile.tools.command(`sh -c 'echo ran >> "${log}"'`)] };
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
    name: 'a deferred approval is answered while its program is down, and the program goes on knowing what it has done',
    confirms: 'resume',
    needs: 'permissions',
    async run(bench) {
      const { runtime, model, profile, storage, cwd } = bench;
      const [first, second] = ['echo sloe', 'touch picked'].map((line) => ({
        toolCalls: [profile.tools.command(line)],
      }));
      model.add(first as ScriptedReply, second as ScriptedReply);
      const onRequest: RequestHandler = (request) => {
        const isSecond = request.kind === 'approval' && request.action.command?.includes('picked');
        if (isSecond) void runtime.close();
        return { type: isSecond ? 'defer' : 'approve' };
      };
      const options = { ...bench.options, id: 'task', onInterrupted: 'continue', onRequest } as const;
      await assert.rejects(runtime.run('Pick one.', options), { code: 'interrupted' });
      await runtime.close();

      let launches = 0;
      const later = await createRuntime({ ...storage, adapters: [watched(bench.adapter, () => launches++)] });
      bench.defer(() => later.close());
      const [request] = await later.listRequests();
      await later.respond(request?.id ?? '', { type: 'approve' });
      assert.equal(launches, 0);
      model.add(second as ScriptedReply);
      assert.equal((await later.run('Pick one.', options)).text, 'Done.');
      assert.ok(existsSync(join(cwd, 'picked')));
      const prompt = model.requests.at(-1)?.messages.findLast(({ text }) => text?.includes('now approved'));
      assert.match(prompt?.text ?? '', /echo sloe.*"finished".*sloe/);
    },
  },
  {
    name: "a plan's limit is waited out through a restart, in the same conversation, and an empty balance is not",
    confirms: 'resume',
    async run(bench) {
      const { runtime, model, profile, storage } = bench;
      const { env, providerOptions } = merged(bench, profile.fewRetries ?? {});
      const options = {
        ...bench.options,
        env,
        providerOptions,
        permissions: 'allow-all',
        onUsageLimit: 'wait',
      } as const;
      model.add({ toolCalls: [profile.tools.command('echo sloe')] });
      bench.fallback = { error: { kind: 'usage_limit', resetsAt: Date.now() + HOUR_MS } };
      const session = await runtime.startSession(options);
      const events = session.events({ after: 'now' });
      await firstEvent(await session.send('Remember quince.', { id: 'task' }), 'turn.postponed');
      for await (const { type } of events) if (type === 'session.asleep') break;
      await untilGone(bench.launches.map(({ pid }) => pid));
      await runtime.close();

      bench.fallback = 'Done.';
      const clock = { now: () => Date.now() + 2 * HOUR_MS, setTimeout, clearTimeout } as Clock;
      const later = await createRuntime({ ...storage, clock, adapters: [watched(bench.adapter, () => {})] });
      bench.defer(() => later.close());
      const reopened = await later.openSession(session.id);
      const { text, all } = await finish(await reopened.turn('task'));
      assert.deepEqual([text, all('turn.resumed').length], ['Done.', 1]);
      assert.match(JSON.stringify(model.requests.at(-1)?.body), /Remember quince.*echo sloe.*has now lifted/);

      for (const kind of ['no_credit', 'spend_cap'] as const) {
        bench.fallback = { error: { kind } };
        const turn = await reopened.send('Hello.');
        firstEvent(turn, 'turn.postponed').then(
          () => turn.cancel(),
          () => {},
        );
        const { error } = await turn.outcome();
        assert.deepEqual([error?.code, error?.outOfCredit], ['usage_limit', true], `${kind}: ${error?.message}`);
      }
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
