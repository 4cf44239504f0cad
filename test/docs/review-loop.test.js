import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { writeAndReview } from '../../docs/examples/review-loop/loop.js';
import { call, realAgent } from '../support/real-agent.js';

test('Claude Code writes and Codex reviews, until the change is accepted', async () => {
  const [writer, reviewer] = [await realAgent('claude'), await realAgent('codex')];
  const file_path = join(writer.cwd, 'greeting.txt');
  writer.model.add(call('Write', { file_path, content: 'Helo\n' }), 'Written.');
  writer.model.add(call('Edit', { file_path, old_string: 'Helo', new_string: 'Hello' }), 'Mended.');
  const look = { toolCalls: [agentProfile('codex').tools.read(file_path)] };
  reviewer.model.add(
    look,
    '{"accepted":false,"changes":["Mend the spelling."]}',
    look,
    '{"accepted":true,"changes":[]}',
  );

  const sessions = { writer: writer.options(), reviewer: reviewer.options({ cwd: writer.cwd }) };
  expect(await writeAndReview(writer.runtime, 'Write a greeting', sessions)).toBe(2);
  expect(writer.read('workspace/greeting.txt')).toBe('Hello\n');
  expect(writer.model.requests[2].messages.at(-1).text).toContain('Mend the spelling.');
  expect([1, 3].map((index) => /Hell?o/.exec(reviewer.model.requests[index].toolResults[0].text)[0])).toEqual([
    'Helo',
    'Hello',
  ]);
});
