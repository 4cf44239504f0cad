import { join } from 'node:path';
import { startWorkflow } from 'agent-reins/actors';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { reviewLoop } from '../../docs/examples/review-loop/loop.js';
import { call, realAgent } from '../support/real-agent.js';
import { scripted } from '../support/scripted.js';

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

  const machine = reviewLoop(writer.runtime, {
    writer: writer.options(),
    reviewer: reviewer.options({ cwd: writer.cwd }),
  });
  const actor = await startWorkflow(writer.runtime, machine, { id: 'greeting', input: { task: 'Write a greeting' } });
  expect(await toPromise(actor)).toEqual({ accepted: true, rounds: 2 });
  expect(writer.read('workspace/greeting.txt')).toBe('Hello\n');
  expect(writer.model.requests[2].messages.at(-1).text).toContain('Mend the spelling.');
  expect(writer.model.requests[2].messages[0].text).toContain('Write a greeting');
  expect([1, 3].map((index) => /Hell?o/.exec(reviewer.model.requests[index].toolResults[0].text)[0])).toEqual([
    'Helo',
    'Hello',
  ]);
});

test('it gives up after its last round, also as a plain actor', async () => {
  const refusal = '{"accepted":false,"changes":["More."]}';
  const { runtime, agent, cwd } = await scripted(['Written.', refusal, 'Mended.', refusal]);
  const options = { agent: 'scripted', cwd };
  const machine = reviewLoop(runtime, { writer: options, reviewer: options, rounds: 2 });
  const actor = createActor(machine, { input: { task: 'Write' } }).start();
  expect(await toPromise(actor)).toEqual({ accepted: false, rounds: 2 });
  expect(agent.prompts).toHaveLength(4);
});
