import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime, type Session, type Turn } from '../../index.js';
import type { ModelRequest, ScriptedReply, ScriptedToolCall } from '../model/index.js';
import type { Bench } from './bench.js';
import { type Case, finish, firstEvent, needed } from './steps.js';
import { watched } from './subject.js';

/** A step counts 1,010 tokens, nearly all of which are told only when it ends. So the third crosses the budget. */
const STEP = { inputTokens: 10, outputTokens: 1_000 };
const TOKENS = 2_500;

/** What a budget lets an agent spend, by the count of the model's own requests. */
export const BUDGET_CASES: Case[] = [
  {
    name: 'a budget lets no model call follow the step that crosses it, waits for a raise, and counts dollars',
    needs: 'usage',
    async run(bench) {
      const { model, profile, runtime } = bench;
      bench.fallback = () => step(bench);
      const session = await bench.start({ permissions: 'allow-all' });
      const budget = { id: 'shared', tokens: TOKENS };
      const turn = await session.send('Keep at it.', { budget: { ...budget, onExceeded: 'ask' } });
      const { id } = await firstEvent(turn, 'request.created');
      assert.equal(model.requests.length, 3);
      model.add(step(bench), { text: 'Finished.', usage: STEP });
      await runtime.respond(id, { type: 'approve' });
      const raised = await finish(turn);
      assert.deepEqual([raised.text, raised.usage.outputTokens, model.requests.length], ['Finished.', 5_000, 5]);

      // The raise left room for one more step, and after that there is none.
      for (const outputTokens of [1_000, 0]) {
        const { error } = await finish(await session.send('And again.', { budget }));
        assert.deepEqual([error?.code, error?.usage?.outputTokens], ['budget_exceeded', outputTokens]);
      }
      await session.close();
      assert.equal(model.requests.length, 6);

      const prices = { [profile.models.other]: { input: 1_000, cachedInput: 100, output: 2_000 } };
      const priced = await createRuntime({ adapters: [watched(bench.adapter, () => {})], prices });
      bench.defer(() => priced.close());
      const usage = { inputTokens: 300, cachedInputTokens: 200, outputTokens: 1_000 };
      bench.fallback = () => ({ ...step(bench), usage });
      const options = { ...bench.options, model: profile.models.other, permissions: 'allow-all' } as const;
      const error = await priced.run('Keep at it.', { ...options, budget: { usd: 4 } }).catch((error) => error);
      assert.deepEqual([error.code, error.usage.costUsd.toFixed(6)], ['budget_exceeded', '4.240000']);
      assert.equal(model.requests.length, 8);
    },
  },
  {
    name: 'a budget holds the agent although its tool call fails at once',
    needs: 'usage',
    fits: ({ holdsSteps }) => holdsSteps === true,
    async run(bench) {
      const { model } = bench;
      bench.fallback = () => ({ toolCalls: [{ name: `missing_${model.requests.length}`, input: {} }], usage: STEP });
      const session = await bench.start({ permissions: 'allow-all' });
      const { error } = await finish(await session.send('Keep at it.', { budget: { tokens: TOKENS } }));
      await session.close();
      assert.deepEqual([error?.code, model.requests.length], ['budget_exceeded', 3]);
    },
  },
  {
    name: "a sub-agent's steps count against a budget as they are made",
    needs: 'subagents',
    async run(bench) {
      const delegation = needed(bench.profile.tools.subagent, 'tools.subagent')('Keep at it.');
      let steps = 0;
      bench.fallback = ({ messages }: ModelRequest): ScriptedReply => {
        const call = messages.some(({ text }) => text.includes('Delegate it.')) && delegation.shift();
        if (call) return { toolCalls: [call] };
        steps++;
        return step(bench);
      };
      const session = await bench.start({ permissions: 'allow-all' });
      const { error } = await finish(await session.send('Delegate it.', { budget: { tokens: TOKENS } }));
      await session.close();
      assert.deepEqual([error?.code, steps], ['budget_exceeded', 3]);
    },
  },
  {
    name: 'a budget stops work that the agent begins by itself, and lets none begin once it is spent',
    needs: 'background',
    async run(bench) {
      const { model, profile, outside } = bench;
      const files = ['first', 'second'].map((name) => join(outside, name));
      const background = needed(profile.tools.background, 'tools.background');
      model.add(...files.map((file) => ({ toolCalls: [background(`until [ -e '${file}' ]; do sleep 0.05; done`)] })));
      model.add('Started.');
      bench.fallback = () => step(bench);
      const budget = { id: 'own', tokens: TOKENS };
      const session = await bench.start({ permissions: 'allow-all', background: true, budget });
      assert.equal(await (await session.send('Start both.')).text(), 'Started.');

      for (const [index, file] of files.entries()) {
        const { error } = await finish(await turnAfter(session, () => writeFileSync(file, '')));
        const spent = [error?.code, error?.usage?.outputTokens, model.requests.length];
        assert.deepEqual(spent, ['budget_exceeded', index === 0 ? 3_000 : 0, 6]);
      }
      await bench.runtime.budgets.raise(budget.id, { tokens: 10 * TOKENS });
      bench.fallback = () => 'Heard.';
      assert.equal(await (await session.send('Well?')).text(), 'Heard.');
    },
  },
];

/** The turn that the agent begins after something has happened. */
async function turnAfter(session: Session, happen: () => void): Promise<Turn> {
  const events = session.events({ after: 'now' });
  happen();
  for await (const { type, turnId } of events) if (type === 'turn.queued') return session.turn(turnId as string);
  assert.fail('The agent began no turn.');
}

/** A step with the quickest of commands. No two are alike, as some agents stop what they take for a loop. */
function step({ profile, model }: Bench): { toolCalls: ScriptedToolCall[]; usage: typeof STEP } {
  return { toolCalls: [profile.tools.command(`true ${model.requests.length}`)], usage: STEP };
}
