import { z } from 'zod';

const Review = z.object({
  accepted: z.boolean(),
  changes: z.array(z.string()).describe('What the writer must still do'),
});

/** Has `writer` do a task, and `reviewer` judge it, until it is accepted. Each is a session's options. */
export async function writeAndReview(runtime, task, { writer, reviewer, rounds = 5 }) {
  const session = await runtime.startSession({
    ...writer,
    permissions: 'allow-edits',
    onRequest: () => ({ type: 'deny' }),
  });
  try {
    let prompt = task;
    for (let round = 1; round <= rounds; round++) {
      await (await session.send(prompt)).text();
      // A `run` is read-only, and each one is a reviewer with fresh eyes.
      const { output } = await runtime.run(`Review how this was done: ${task}`, { ...reviewer, output: Review });
      if (output.accepted) return round;
      prompt = `A reviewer asks for these changes:\n${output.changes.join('\n')}`;
    }
    throw new Error(`The change was not accepted in ${rounds} rounds.`);
  } finally {
    await session.close({ force: true });
  }
}
