import { LineSplitter } from 'agent-reins/adapter';
import fc from 'fast-check';
import { expect, test } from 'vitest';

function split(chunks, limit) {
  const lines = [];
  const splitter = new LineSplitter(limit, (line) => lines.push(line));
  try {
    for (const chunk of chunks) splitter.push(chunk);
    splitter.end();
    return { lines };
  } catch (error) {
    return { lines, code: error.code };
  }
}

function cut(bytes, places) {
  const ends = [...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

test('any chunking gives the same lines, up to the first that is over the limit', () => {
  const text = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '\r', '\u2028', 'é', '語', '🐎'), maxLength: 60 });
  const property = fc.property(text, fc.array(fc.nat()), fc.integer({ min: 1, max: 40 }), (input, places, limit) => {
    const lines = input
      .split('\n')
      .map((line) => (line.endsWith('\r') ? line.slice(0, -1) : line))
      .filter(Boolean);
    const over = lines.findIndex((line) => Buffer.byteLength(line) > limit);
    const expected = over === -1 ? { lines } : { lines: lines.slice(0, over), code: 'frame_too_large' };
    expect(split(cut(Buffer.from(input), places), limit)).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 2_000 });
});

test('text that comes one byte at a time is intact, and Unicode separators end no line', () => {
  const line = '{"text":"日本語\u2028🐎\u2029"}';
  const bytes = [...Buffer.from(`${line}\r\n`)].map((byte) => Buffer.of(byte));
  expect(split(bytes, 100)).toEqual({ lines: [line] });
});

test('a line is refused as soon as it passes the limit, with its size and the option to raise', () => {
  const splitter = new LineSplitter(10, () => {});
  splitter.push(Buffer.alloc(10, 'x'));
  expect(() => splitter.push(Buffer.alloc(2, 'x'))).toThrow(/12 bytes.*limit of 10.*maxFrameBytes/);
});
