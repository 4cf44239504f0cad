import assert from 'node:assert/strict';
import { z } from 'zod';
import type { ScriptedReply } from '../model/index.js';
import type { Bench } from './bench.js';
import { type Case, complete, finish, lastUserText } from './steps.js';

const Review = z.object({
  verdictOfQuince: z.enum(['accept', 'reject']),
  note: z.string().optional(),
  place: z.union([z.object({ line: z.number() }), z.object({ file: z.string() })]),
});
const review = { verdictOfQuince: 'accept', place: { file: 'a.txt' } };

/** Answers that fit a schema. */
export const OUTPUT_CASES: Case[] = [
  {
    name: 'typed output has optional fields, unions and array roots, with another schema or none on each turn',
    confirms: 'structuredOutput',
    async run(bench) {
      const source = bench.capabilities.structuredOutput === 'native' ? 'native' : 'extracted';
      const session = await bench.start({ permissions: bench.narrowestMode });
      // As Pydantic writes them, with a format of its own and a price that floats do not divide.
      const id = { type: 'string', format: 'uuid4', description: 'A medlar.' };
      const oneOf = [id, { type: 'number', multipleOf: 0.01 }];
      const list = { type: 'array', items: { oneOf, discriminator: { propertyName: 'kind' } } };
      const value = ['3f2b8c1e-5d4a-4b6f-9a7e-0c1d2e3f4a5b', 19.99];
      bench.model.add(...repliesFor(bench, source === 'native' ? { value } : value));
      const first = await complete(session, 'Answer.', { output: list });
      assert.deepEqual([first.output, first.outputSource, first.denied], [value, source, []]);
      assert.ok(bench.modelSaw('A medlar.'));

      // A later schema may be asked for in words, which keeps the prompt cache.
      bench.model.add(JSON.stringify(review));
      assert.deepEqual((await complete(session, 'Answer.', { output: Review })).output, review);
      assert.ok(bench.modelSaw('verdictOfQuince'));

      const asked = bench.model.requests.length;
      const plain = await complete(session, 'And in words?');
      assert.deepEqual([plain.text, plain.output, bench.model.requests.length], ['Done.', undefined, asked + 1]);
    },
  },
  {
    name: 'an answer that does not fit is repaired within one turn, and then is invalid_output',
    confirms: 'structuredOutput',
    async run(bench) {
      const { model } = bench;
      const replies = repliesFor(bench, review);
      const isRepair = (text: string): boolean => /does not fit the schema[\s\S]*verdictOfQuince/.test(text);
      bench.fallback = (request) => {
        if (isRepair(lastUserText(request))) model.add(...replies.slice(1));
        return isRepair(lastUserText(request)) ? (replies[0] as ScriptedReply) : 'It looks fine.';
      };
      const session = await bench.start({ permissions: bench.narrowestMode });
      const repaired = await complete(session, 'Review it.', { output: Review });
      assert.deepEqual([repaired.output, repaired.all('turn.started').length], [review, 1]);
      if (bench.capabilities.usage !== 'unsupported')
        assert.equal(repaired.usage.inputTokens, 10 * model.requests.length);

      bench.fallback = 'I will not.';
      const { status, error } = await finish(await session.send('Again.', { output: Review, repairs: 1 }));
      assert.deepEqual([status, error?.code, error?.text], ['failed', 'invalid_output', 'I will not.']);
      assert.equal(session.status.state, 'idle');
    },
  },
];

function repliesFor({ profile }: Bench, value: unknown): ScriptedReply[] {
  return profile.answer?.(value) ?? [`Here it is [sic]:\n\`\`\`json\n${JSON.stringify(value)}\n\`\`\``];
}
