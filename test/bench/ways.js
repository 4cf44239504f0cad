const SIZES = {
  turn: ['A turn', { 'one word': 1, '5 000 deltas': 5_000 }],
  approval: ['A turn with an approval', { 'one line': 1, '4 000 lines': 4_000 }],
  typed: ['A typed answer', { 'one item': 1, '2 000 items': 2_000 }],
  transcript: ['A transcript', { 'one turn': 1, '2 000 turns': 2_000 }],
  listing: ['The latest 50 sessions', { 'of 10': 10, 'of 20 000': 20_000 }],
  undo: ['A diff and a rewind', { 'one file': 1, '500 files': 500 }],
  step: ["A workflow's step, from an answer to its next question", { '100 B': 1, '100 kB': 1_000 }],
};
const WAYS = { actors: 'actors', cli: 'the CLI', http: 'HTTP', console: 'the console' };

/** Each main feature through each way in that has it, beside the library. */
export async function* ways({ run, compare }) {
  for (const [feature, [work, sizes]] of Object.entries(SIZES)) {
    for (const [label, size] of Object.entries(sizes)) {
      const of = await compare(() => run('ways', feature, { size }));
      const theirs = of('library').ours;
      for (const [way, name] of Object.entries(WAYS)) {
        const { ours } = of(way);
        if (ours !== undefined)
          yield [`${work}, ${label}, through ${name}; the library`, { ours, theirs, ratio: ours / theirs }, 'ms', {}];
      }
    }
  }
}
