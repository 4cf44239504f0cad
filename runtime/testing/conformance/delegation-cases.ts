import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelRequest } from '../model/index.js';
import { type Case, callTool, complete, finish, needed } from './steps.js';

/** Work that an agent hands on, or begins by itself. */
export const DELEGATION_CASES: Case[] = [
  {
    name: "a sub-agent's tool call and request surface on the parent, attributed and under its mode, and its answer is not the turn's",
    confirms: 'subagents',
    async run(bench) {
      const { profile, cwd } = bench;
      const file = join(cwd, 'delegated.txt');
      const isChild = ({ messages }: ModelRequest): boolean =>
        !messages.some(({ text }) => text.includes('Delegate it.'));
      const steps = {
        parent: needed(
          profile.tools.subagent,
          'tools.subagent',
        )('Write the damson file.').map((call) => ({ toolCalls: [call] })),
        child: [{ toolCalls: [profile.tools.write(file, 'damson\n')] }],
      };
      bench.fallback = (request) =>
        isChild(request) ? (steps.child.shift() ?? 'Child done.') : (steps.parent.shift() ?? 'Parent done.');
      const turn = await complete(await bench.start({ onRequest: () => ({ type: 'deny' }) }), 'Delegate it.');

      const [delegation] = turn.all('tool.started');
      const [request, ...more] = turn.all('request.created');
      assert.ok(request?.kind === 'approval' && more.length === 0);
      assert.deepEqual([request.action.paths, request.parentToolCallId], [[file], delegation?.toolCallId]);
      assert.ok(turn.all('tool.completed').some((tool) => tool.parentToolCallId === delegation?.toolCallId));
      assert.deepEqual([turn.text, existsSync(file)], ['Parent done.', false]);
    },
  },
  {
    name: 'with background, work that the agent begins by itself is a turn of its own, and never the answer to a later prompt',
    confirms: 'background',
    async run(bench) {
      const { profile, outside, model } = bench;
      const go = join(outside, 'go');
      const session = await bench.start({ permissions: 'allow-all', background: true });
      const call = needed(profile.tools.background, 'tools.background')(`until [ -e '${go}' ]; do sleep 0.05; done`);
      assert.equal((await callTool(bench, session, call)).text, 'Done.');

      const events = session.events({ after: 'now' });
      model.add('Unprompted.', 'Prompted.');
      writeFileSync(go, '');
      for await (const event of events) {
        if (event.type !== 'turn.queued') continue;
        assert.equal(event.data.origin, 'agent');
        const later = await session.send('Well?', { whenBusy: 'queue' });
        const own = await finish(await session.turn(event.turnId as string));
        assert.deepEqual([own.status, own.text, await later.text()], ['completed', 'Unprompted.', 'Prompted.']);
        return;
      }
      assert.fail('The agent began no turn.');
    },
  },
];
