import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { writeFiles } from '../write-files.js';
import { withoutProvider } from './bench.js';
import { type Case, callTool, complete, finish, firstEvent, needed } from './steps.js';

/** Prompts, answers and what they cost. */
export const CONVERSATION_CASES: Case[] = [
  {
    name: 'text streams before the model has finished, and arrives whole',
    async run({ model, start }) {
      const gate = new EventEmitter();
      const text = 'Hello, 世界 🎉\u2028again';
      model.add({ text: [text.slice(0, 7), once(gate, 'open'), text.slice(7)] });
      const turn = await (await start()).send('Greet me.');
      await firstEvent(turn, 'message.delta');
      gate.emit('open');
      const finished = await finish(turn);
      assert.deepEqual([finished.status, finished.text], ['completed', text]);
      assert.equal(
        finished.all('message.delta').reduce((sum, delta) => sum + delta.text, ''),
        text,
      );
      assert.deepEqual(
        finished.all('message.completed').map((message) => message.text),
        [text],
      );
    },
  },
  {
    name: 'a second turn remembers the first, in the same process',
    async run({ model, start, launches }) {
      model.add('Noted: heliotrope.', 'Second answer.');
      const session = await start();
      await complete(session, 'Remember the word quince.');
      const launched = launches.length;
      assert.equal((await complete(session, 'Which word?')).text, 'Second answer.');
      assert.match(JSON.stringify(model.requests.at(-1)?.messages), /quince.*heliotrope.*Which word/);
      assert.equal(launches.length, launched);
    },
  },
  {
    name: 'a prompt is text, and neither it nor a key is ever an argument',
    async run({ start, outside, modelSaw, launches, options, model }) {
      const [secret] = writeFiles(outside, { 'secret.txt': 'marzipan\n' });
      const session = await start();
      for (const prompt of ['/help quince', `--version @${secret} damson`]) await complete(session, prompt);
      assert.deepEqual(['/help quince', 'damson', 'marzipan'].map(modelSaw), [true, true, false]);
      const { credential } = model.requests[0] ?? {};
      assert.ok(
        credential && JSON.stringify(options).includes(credential),
        'The model did not get the key in the options.',
      );
      for (const text of ['quince', credential]) assert.ok(!JSON.stringify(launches).includes(text));
    },
  },
  {
    name: "the repository's instructions reach the model",
    async run({ start, cwd, profile, modelSaw }) {
      writeFiles(cwd, { [profile.instructionsFile]: 'Always mention medlars.\n' });
      await complete(await start(), 'Hello.');
      assert.ok(modelSaw('Always mention medlars.'));
    },
  },
  {
    name: "a system prompt adds to the agent's own",
    confirms: 'systemPrompt',
    async run({ start, model, modelSaw }) {
      await complete(await start(), 'Hello.');
      await complete(await start({ systemPrompt: 'Speak of persimmons.' }), 'Hello.');
      assert.ok(modelSaw('Speak of persimmons.'));
      const [own = 0, extended = 0] = model.requests.map((request) => request.system.length);
      assert.ok(extended >= own, "The agent's own system prompt was replaced.");
    },
  },
  {
    name: "a turn's model lasts for that turn",
    confirms: 'turnModel',
    async run({ start, model, profile }) {
      const session = await start();
      for (const name of [undefined, profile.models.other, undefined])
        await complete(session, 'Hello.', { model: name });
      const [first, second, third] = model.requests.map((request) => request.model);
      assert.deepEqual([second, third], [withoutProvider(profile.models.other), first]);
      assert.notEqual(first, second);
    },
  },
  {
    name: "usage is each turn's own, and adds up its steps",
    confirms: 'usage',
    async run({ start, model, profile, cwd }) {
      const [note = ''] = writeFiles(cwd, { 'note.txt': 'A note.\n' });
      const usage = (inputTokens: number, outputTokens: number) => ({ usage: { inputTokens, outputTokens } });
      model.add({ text: 'One.', ...usage(100, 7) }, { toolCalls: [profile.tools.read(note)], ...usage(200, 3) });
      model.add({ text: 'Two.', ...usage(250, 11) });
      const session = await start({ permissions: 'allow-all' });
      const turns = [await complete(session, 'One?'), await complete(session, 'Two?')];
      assert.deepEqual(
        turns.map((turn) => [turn.usage.inputTokens, turn.usage.outputTokens]),
        [
          [100, 7],
          [450, 14],
        ],
      );
    },
  },
  {
    name: 'a question reaches the caller, and the answer reaches the model',
    confirms: 'questions',
    async run(bench) {
      const question = needed(bench.profile.tools.question, 'tools.question');
      const session = await bench.start({
        onRequest: (request) => {
          assert.ok(request.kind === 'question');
          return { type: 'answer', answers: Object.fromEntries(request.questions.map(({ id }) => [id, 'Rowan'])) };
        },
      });
      await complete(session, 'Hello.');
      const call = question('Which fruit?', ['Sloe', 'Rowan'], bench.model.requests.at(-1));
      const [request] = (await callTool(bench, session, call)).all('request.created');
      assert.ok(request?.kind === 'question');
      assert.match(request.questions[0]?.text ?? '', /Which fruit\?/);
      assert.deepEqual(
        request.questions[0]?.options?.map((option) => option.label),
        ['Sloe', 'Rowan'],
      );
      assert.match(bench.model.requests.at(-1)?.toolResults[0]?.text ?? '', /Rowan/);
    },
  },
];
