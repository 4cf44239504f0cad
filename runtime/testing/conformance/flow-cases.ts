import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Case, callTool, complete, finish, firstEvent, lastUserText, recalled } from './steps.js';

/** One pixel. */
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** What can be done with a conversation beyond one prompt after another. */
export const FLOW_CASES: Case[] = [
  {
    name: 'a steer reaches the model within its turn, and neither a late one nor a cancelled one starts another',
    confirms: 'steer',
    async run(bench) {
      const { model } = bench;
      const gate = new EventEmitter();
      model.add({ text: ['Working ', once(gate, 'open'), 'on it.'] });
      bench.fallback = (request) => (lastUserText(request).includes('/also damsons') ? 'Damsons too.' : 'Unsteered.');
      const session = await bench.start();
      const turn = await session.send('Pick plums.');
      await firstEvent(turn, 'message.delta');
      await turn.steer('/also damsons');
      gate.emit('open');
      const { status, text } = await finish(turn);
      assert.deepEqual([status, text], ['completed', 'Damsons too.']);
      await assert.rejects(turn.steer('Too late for bullaces.'), { code: 'turn_not_running' });

      bench.fallback = { text: ['Thinking '], end: 'hang' };
      const second = await session.send('Pick pears.');
      await firstEvent(second, 'message.delta');
      await second.steer('And wardens.');
      await second.cancel();
      assert.equal((await second.outcome()).status, 'cancelled');
      bench.fallback = 'Still here.';
      assert.equal((await complete(session, 'Are you there?')).text, 'Still here.');
      assert.match(lastUserText(model.requests.at(-1)), /Are you there\?/);
      assert.ok(!bench.modelSaw('bullaces'));
      const rows = await session.transcript();
      assert.equal(rows.filter(({ type }) => type === 'prompt').length, 3);
      const [taken, cut] = rows.filter((row) => row.type === 'steer');
      assert.equal(taken?.status, undefined);
      assert.ok(
        cut?.status !== 'dropped' || !bench.modelSaw('wardens'),
        'The model got a steer that is marked dropped.',
      );
      assert.ok(cut?.status || bench.modelSaw('wardens'), 'A steer that the model never got is not marked.');
    },
  },
  {
    name: "queued turns run in order, each under its own mode, and the transcript has every kind's rows",
    confirms: 'permissions',
    async run(bench) {
      const { model, profile, cwd } = bench;
      const write = (name: string) => ({ toolCalls: [profile.tools.write(join(cwd, name), 'written\n')] });
      model.add(write('first.txt'), 'Refused.', write('second.txt'), 'Written.');
      const session = await bench.start({ onRequest: () => ({ type: 'approve' }) });
      const turns = await Promise.all([
        session.send('One.', { permissions: 'read-only' }),
        session.send('Never.', { whenBusy: 'queue' }),
        session.send('Two.', { whenBusy: 'queue' }),
      ]);
      await turns[1].cancel();
      const outcomes = await Promise.all(turns.map((turn) => turn.outcome()));
      assert.deepEqual(
        outcomes.map(({ text }) => text),
        ['Refused.', '', 'Written.'],
      );
      assert.deepEqual(
        ['first.txt', 'second.txt'].map((name) => existsSync(join(cwd, name))),
        [false, true],
      );
      assert.ok(!bench.modelSaw('Never.'));
      const rows = (await session.transcript()).filter(
        ({ turnId, type }) => turnId === turns[2].id && type !== 'warning',
      );
      assert.deepEqual(rows.map(({ type }) => type).sort(), ['decision', 'diff', 'end', 'message', 'prompt', 'tool']);
    },
  },
  {
    name: 'an image reaches the model between its texts',
    confirms: 'images',
    async run({ start, model }) {
      await complete(await start(), [
        'Before the quince.',
        { type: 'image', data: PNG, mediaType: 'image/png' },
        'After it.',
      ]);
      const body = JSON.stringify(model.requests.at(-1)?.body);
      assert.ok(['Before the quince.', PNG, 'After it.'].every((piece) => body.includes(piece)));
    },
  },
  {
    name: 'a fork has the history up to then, also when reopened before its first turn, and so has one of a native id',
    confirms: 'fork',
    async run(bench) {
      const parent = await bench.start();
      const { nativeId } = await complete(parent, 'Remember quince.');
      const fork = await parent.fork();
      await fork.close();
      await complete(parent, 'Remember medlar.');
      const branch = await bench.runtime.openSession(fork.id);
      assert.deepEqual(await recalled(bench, branch, 'Remember sloe.'), ['quince', 'sloe']);
      assert.notEqual(branch.status.nativeId, nativeId);
      assert.deepEqual(await recalled(bench, parent, 'Which?'), ['quince', 'medlar']);
      assert.deepEqual(await recalled(bench, await bench.start({ resume: nativeId, fork: true }), 'Which?'), [
        'quince',
        'medlar',
      ]);
    },
  },
  {
    name: 'resume takes an exact id and keeps the system prompt, and a lost conversation starts afresh only if asked',
    confirms: 'resume',
    async run(bench) {
      const { runtime, capabilities, model } = bench;
      const systemPrompt = capabilities.systemPrompt === 'unsupported' ? undefined : 'Speak of persimmons.';
      const first = await bench.start({ systemPrompt });
      const { nativeId = '' } = await complete(first, 'Remember quince.');
      await first.close();
      const second = await runtime.openSession(first.id);
      assert.deepEqual(await recalled(bench, second, 'Which?'), ['quince']);
      assert.ok(JSON.stringify(model.requests.at(-1)?.body).includes(systemPrompt ?? ''));
      await second.close();

      const fresh = await bench.start({ resume: nativeId.slice(0, -4), onResumeFailure: 'fresh' });
      assert.deepEqual(await recalled(bench, fresh, 'Which?'), []);
      assert.ok((await fresh.transcript()).some((row) => row.type === 'warning' && /new conversation/.test(row.text)));
    },
  },
  {
    name: 'a session follows its folder when that is moved, and back, with its conversation and its mode',
    confirms: 'resume',
    async run(bench) {
      const { runtime, cwd, profile, capabilities } = bench;
      const permissions = capabilities.permissions === 'unsupported' ? 'allow-all' : 'allow-edits';
      const first = await bench.start({ permissions, onRequest: () => ({ type: 'deny' }) });
      await complete(first, 'Remember quince.');
      await first.close();
      const moved = `${cwd} renamed`;
      renameSync(cwd, moved);
      await assert.rejects(runtime.openSession(first.id), { code: 'resume_failed', message: /new "cwd"/ });

      const second = await runtime.openSession(first.id, { cwd: moved, onRequest: () => ({ type: 'deny' }) });
      assert.deepEqual(await recalled(bench, second, 'Remember medlar.'), ['quince', 'medlar']);
      assert.ok(bench.modelSaw(moved), 'The model was not told of the new folder.');
      for (const folder of [moved, cwd])
        await callTool(bench, second, profile.tools.write(join(folder, 'new.txt'), 'new\n'));
      assert.ok(existsSync(join(moved, 'new.txt')));
      if (permissions !== 'allow-all') assert.ok(!existsSync(cwd), 'The old folder still counts as inside.');
      await second.close();
      assert.equal((await runtime.listSessions({ id: first.id }))[0]?.cwd, moved);

      rmSync(cwd, { recursive: true, force: true });
      renameSync(moved, cwd);
      const third = await runtime.openSession(first.id, { cwd, permissions: 'allow-all' });
      await callTool(bench, third, profile.tools.command('touch here.txt'));
      assert.ok(existsSync(join(cwd, 'here.txt')));
      const last = capabilities.fork === 'unsupported' ? third : await third.fork();
      assert.deepEqual(await recalled(bench, last, 'Which?'), ['quince', 'medlar']);
    },
  },
  {
    name: 'the models that it lists include one that works, and listing calls none',
    confirms: 'listModels',
    async run({ runtime, options, model, start }) {
      const models = await runtime.listModels(options);
      assert.deepEqual(model.requests, []);
      const { id } = models.find(({ id }) => id === options.model) ?? models[0] ?? assert.fail('It lists no model.');
      await complete(await start({ model: id }), 'Hello.');
    },
  },
];
