import { createHash } from 'node:crypto';
import { conformanceTests } from 'agent-reins/testing';

const PRESETS = ['acp:claude-code', 'acp:codex', 'acp:gemini'];

/** What each preset enforces by means of its own. */
const SAFETY =
  /holds against|^rules hold|read unasked|does not run unasked|^a command finds the key|^a budget lets|^every/;

/** What the protocol itself carries. */
const PROTOCOL =
  /^(text streams|an approval names|a question|a cancel|a steer|a denial|a killed|a host tool|typed output|usage is|a second turn|a conversation travels|a rewind takes|with background|a sub-agent|an image|stdio and HTTP)/;

/**
 * The presets share one adapter, and are the slowest to start. Each runs the cases on safety, and each case on the protocol
 * runs on one of those that have it. The rest need `EVERY_CASE=1`.
 */
export async function shareOf(kind) {
  const suites = await Promise.all(PRESETS.map((adapter) => conformanceTests({ adapter, livedIn: true })));
  const runnerOf = (name) => {
    const able = PRESETS.filter((_, index) => suites[index].some((each) => each.name === name));
    return able[createHash('sha256').update(name).digest()[0] % able.length];
  };
  return { test: (name) => SAFETY.test(name) || (PROTOCOL.test(name) && runnerOf(name) === kind) };
}
