// JSON lines on a stand-in's stdio. It exits at the end of its input.
import { on } from 'node:events';
import { createInterface } from 'node:readline';

const lines = on(
  createInterface({ input: process.stdin }).on('close', () => process.exit()),
  'line',
);

/** Writes frames in one piece. */
export const send = (...frames) => process.stdout.write(frames.map((frame) => `${JSON.stringify(frame)}\n`).join(''));

/** The next frame from the adapter. */
export const next = async () => JSON.parse((await lines.next()).value[0]);
