import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { bytesInUse, cpu, readTurn, runtimeIn, sdkConversation, userMessage } from './support.js';

const STARTS_AT_ONCE = 10;

/** A field of this process's memory. `maxRSS` would not do, since a child starts with its parent's. */
const megabytes = (field) => RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync('/proc/self/status', 'utf8'))[1] / 1000;

/** Opens `sessions` conversations, and measures one turn on all of them at once. */
async function stream({ sessions = 1, deltas, characters = 11, perSecond, watchLoop }, open) {
  const idleMB = megabytes('VmRSS');
  const conversations = [];
  while (conversations.length < sessions) {
    const count = Math.min(STARTS_AT_ONCE, sessions - conversations.length);
    conversations.push(...(await Promise.all(Array.from({ length: count }, open))));
  }
  // The monitor wakes the process, so a run that counts CPU goes without.
  const loop = watchLoop && monitorEventLoopDelay({ resolution: 1 });
  if (loop) loop.enable();
  const before = cpu();
  const prompt = JSON.stringify({ deltas, characters, perSecond });
  const counts = await Promise.all(conversations.map((turn) => turn(prompt)));
  const us = (cpu() - before) / (sessions * deltas);
  assert.deepEqual(counts, Array(sessions).fill(deltas));
  return {
    us,
    peakMB: megabytes('VmHWM') - idleMB,
    ...(loop && { p99: loop.percentile(99) / 1e6, longest: loop.max / 1e6 }),
  };
}

export async function reins({ folder, executable, ...job }) {
  const runtime = await runtimeIn(folder);
  const empty = await bytesInUse(folder);
  // A key, since the search for it in every delta is a part of the cost.
  const env = { PATH: process.env.PATH, ANTHROPIC_API_KEY: 'sk-ant-made-up-for-the-benchmark' };
  const figures = await stream(job, async () => {
    const session = await runtime.startSession({ agent: 'claude', auth: 'inherit', cwd: folder, executable, env });
    return (prompt) => readTurn(session, prompt);
  });
  await runtime.close();
  return { ...figures, bytes: ((await bytesInUse(folder)) - empty) / ((job.sessions ?? 1) * job.deltas) };
}

export function sdk({ folder, executable, ...job }) {
  return stream(job, () => sdkConversation({ cwd: folder, pathToClaudeCodeExecutable: executable }));
}

/** Splits lines and parses them, and does nothing else. */
export function floor({ executable, ...job }) {
  return stream(job, async () => {
    const { stdin, stdout } = spawn(executable);
    let [rest, deltas, done] = ['', 0, undefined];
    stdout.setEncoding('utf8').on('data', (chunk) => {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop();
      for (const line of lines) {
        const frame = JSON.parse(line);
        if (frame.event?.type === 'content_block_delta') deltas++;
        else if (frame.type === 'result' || frame.type === 'control_response') done(deltas);
      }
    });
    const exchange = (frame) =>
      new Promise((resolve) => {
        done = resolve;
        stdin.write(`${JSON.stringify(frame)}\n`);
      });
    await exchange({ type: 'control_request' });
    return (prompt) => exchange(userMessage(prompt));
  });
}
