import { join } from 'node:path';
import { PassThrough } from 'node:stream';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** This process's CPU time so far, on all its threads, in microseconds. */
export function cpu() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** The median time of some work, in milliseconds, after as many runs again to warm up. `after` is not timed. */
export async function medianMs(count, work, after = () => {}) {
  const times = [];
  for (let run = 0; run < 2 * count; run++) {
    const began = performance.now();
    const result = await work();
    times.push(performance.now() - began);
    await after(result);
  }
  return { ms: median(times.slice(count)) };
}

/** A runtime on a SQLite file. */
export async function runtimeIn(folder, options) {
  const { createRuntime } = await import('agent-reins');
  return createRuntime({ store: join(folder, 'agents.db'), sealKey: '0'.repeat(64), ...options });
}

/** Free pages are left out, as the next turn fills them. */
export async function bytesInUse(folder) {
  const { default: Database } = await import('better-sqlite3');
  const database = new Database(join(folder, 'agents.db'), { readonly: true });
  const [pages, free, size] = ['page_count', 'freelist_count', 'page_size'].map((name) =>
    database.pragma(name, { simple: true }),
  );
  database.close();
  return (pages - free) * size;
}

export const userMessage = (text) => ({
  type: 'user',
  message: { role: 'user', content: [{ type: 'text', text }] },
  parent_tool_use_id: null,
});

/** A conversation of the Claude SDK with streaming input. Its result runs a turn, and gives the number of deltas. */
export async function sdkConversation(options) {
  const { query } = await (await import('../peers/index.js')).claudeSdk();
  const prompt = new PassThrough({ objectMode: true });
  const messages = query({ prompt, options: { includePartialMessages: true, settingSources: [], ...options } });
  await messages.initializationResult();
  return async (text) => {
    prompt.write(userMessage(text));
    for (let deltas = 0; ; ) {
      const { value } = await messages.next();
      if (value.event?.type === 'content_block_delta') deltas++;
      if (value.is_error) throw new Error(value.result);
      if (value.type === 'result') return deltas;
    }
  };
}

/** Runs a turn with one reader, and gives the number of deltas. */
export async function readTurn(session, prompt) {
  const turn = await session.send(prompt);
  let deltas = 0;
  for await (const event of turn.events()) {
    if (event.type === 'message.delta') deltas++;
    else if (event.type === 'turn.failed') throw new Error(event.data.error.message);
  }
  return deltas;
}
