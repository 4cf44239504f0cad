import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDeltaLine } from '../../../dist/adapters/claude/delta-line.js';
import { realAgent, runTurn } from '../../support/real-agent.js';

const FIELDS = { text_delta: 'text', thinking_delta: 'thinking', input_json_delta: 'partial_json' };

const lineOf = (type, text, index) =>
  JSON.stringify({
    type: 'stream_event',
    event: { type: 'content_block_delta', index, delta: { type, [FIELDS[type]]: text } },
    ...{ session_id: 'a-1', parent_tool_use_id: null, uuid: 'b-2', api_message_id: 'msg_3' },
  });

const text = fc.string({ unit: fc.constantFrom(...'a é😀"\\/\n\t\u2028}{,:') });
const lines = fc.tuple(fc.constantFrom(...Object.keys(FIELDS)), text, fc.nat(99)).map((parts) => lineOf(...parts));

test('a delta is read as JSON.parse reads it', () => {
  const agrees = (line) => void expect(parseDeltaLine(line)).toStrictEqual(JSON.parse(line));
  fc.assert(fc.property(lines, agrees), { seed: 1, numRuns: 300 });
});

test('a line with any other character in it is read in the same way, or is left to JSON.parse', () => {
  const agrees = (line, place, character) => {
    const at = place % line.length;
    const changed = line.slice(0, at) + character + line.slice(at);
    const read = parseDeltaLine(changed);
    if (read) expect(read).toStrictEqual(JSON.parse(changed));
  };
  const property = fc.property(lines, fc.nat(), fc.constantFrom(...'0u"\\\n\0 }'), agrees);
  fc.assert(property, { seed: 1, numRuns: 3_000 });
});

test('the pinned Claude Code writes its deltas in that form', async () => {
  const agent = await realAgent('claude');
  agent.model.add('Plum "sauce"\n');
  const { events } = await runTurn(await agent.start());
  const { raw } = events.find(({ type }) => type === 'message.delta');
  expect(parseDeltaLine(JSON.stringify(raw))).toStrictEqual(raw);
});
