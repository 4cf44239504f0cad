import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ErrorCode, ReinsError, SessionOptions } from '../../index.js';
import type { ScriptedReply } from '../model/index.js';
import type { Bench } from './bench.js';
import { startHost } from './start-host.js';
import { type Case, callTool, complete, finish, merged } from './steps.js';

/** Resuming, and the ways in which a start or a turn fails. */
export const FAILURE_CASES: Case[] = [
  {
    name: 'a new host continues the conversation under its stored mode, and replays none of it as new',
    confirms: 'resume',
    async run(bench) {
      const { model, runtime, narrowestMode } = bench;
      model.add('Noted: heliotrope.');
      await startHost(bench, { id: 'kept', permissions: narrowestMode }, 'Remember quince.').exited;

      const session = await runtime.openSession('kept');
      await callTool(bench, session, bench.profile.tools.write(join(bench.cwd, 'new.txt'), 'new\n'));
      assert.match(JSON.stringify(model.requests.at(-1)?.messages), /quince.*heliotrope/);
      assert.equal(existsSync(join(bench.cwd, 'new.txt')), narrowestMode === 'allow-all');
      await session.close();
      const messages: string[] = [];
      for await (const event of session.events())
        if (event.type === 'message.completed') messages.push(event.data.text);
      assert.deepEqual(messages, ['Noted: heliotrope.', 'Done.']);
    },
  },
  {
    name: 'a lost conversation is resume_failed, and a session without a turn just starts',
    confirms: 'resume',
    async run({ start, runtime, profile, home }) {
      const [used, unused] = [await start({ storeConversation: false }), await start()];
      await complete(used, 'Hello.');
      await Promise.all([used.close(), unused.close()]);
      profile.forget(home);
      await assert.rejects(runtime.openSession(used.id), { code: 'resume_failed', retryable: false });
      await complete(await runtime.openSession(unused.id), 'Hello.');
    },
  },
  {
    name: 'a refused key is auth, and is not retryable',
    run(bench) {
      bench.fallback = { error: { kind: 'auth' } };
      return expectFailure(bench, {}, 'auth', false);
    },
  },
  {
    name: 'a rate limit is rate_limit, and is retryable',
    run(bench) {
      bench.fallback = { error: { kind: 'rate_limit' } };
      return expectFailure(bench, bench.profile.fewRetries ?? {}, 'rate_limit', true);
    },
  },
  {
    name: 'what would fail again is not retryable: a refusal, a policy, a spend cap, too large or bad a request',
    async run(bench) {
      const failures: [ScriptedReply, ErrorCode][] = [
        [{ stop: 'refusal' }, 'refused'],
        [{ error: { kind: 'policy' } }, 'refused'],
        [{ error: { kind: 'spend_cap' } }, 'usage_limit'],
        [{ error: { kind: 'invalid_request' } }, 'agent_error'],
        [{ error: { kind: 'too_large' } }, 'agent_limit'],
      ];
      const session = await bench.start(merged(bench, bench.profile.fewRetries ?? {}));
      for (const [reply, code] of failures) {
        bench.fallback = reply;
        const { error } = await finish(await session.send('Hello.'));
        assert.deepEqual([error?.code, error?.retryable], [code, false], `${JSON.stringify(reply)}: ${error?.message}`);
      }
    },
  },
  {
    name: 'an answer at the output limit is continued and whole, or fails as agent_limit with its text',
    async run(bench) {
      const session = await bench.start(merged(bench, bench.profile.fewRetries ?? {}));
      bench.model.add({ text: 'Quince, ', stop: 'output_limit' });
      bench.fallback = 'medlar.';
      const once = await finish(await session.send('List them.'));
      const wasContinued = bench.model.requests.length > 1;
      assert.deepEqual(
        [once.error?.code, once.text],
        wasContinued ? [undefined, 'Quince, medlar.'] : ['agent_limit', 'Quince, '],
      );

      const before = bench.model.requests.length;
      bench.fallback = { text: 'Sloe, ', stop: 'output_limit' };
      const { error, text } = await finish(await session.send('List more.'));
      const parts = bench.model.requests.length - before;
      assert.deepEqual([error?.code, error?.retryable, text], ['agent_limit', false, 'Sloe, '.repeat(parts)]);
    },
  },
  {
    name: 'an unknown model is model, and is not retryable',
    run: (bench) => expectFailure(bench, { model: bench.profile.models.unknown }, 'model', false),
  },
  {
    name: 'a missing program gives its install command',
    async run({ start, outside, adapter }) {
      await assert.rejects(start({ executable: join(outside, 'missing') }), (error: ReinsError) => {
        assert.deepEqual([error.code, error.retryable], ['not_installed', false]);
        return error.message.includes(adapter.program?.install ?? '');
      });
    },
  },
  {
    name: "under 'subscription', an agent that would use a key is refused before any model call",
    confirms: 'subscriptionGuard',
    async run({ start, model }) {
      await assert.rejects(start({ auth: 'subscription' }), { code: /^(billing_route|auth)$/ });
      assert.deepEqual(model.requests, []);
    },
  },
];

/** An agent may notice the fault at its start or in its first turn. */
async function expectFailure(
  bench: Bench,
  more: Partial<SessionOptions>,
  code: ErrorCode,
  retryable: boolean,
): Promise<void> {
  const options = { ...bench.options, permissions: 'allow-all', ...merged(bench, more) } as const;
  await assert.rejects(bench.runtime.run('Hello.', options), { code, retryable });
}
