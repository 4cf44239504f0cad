import { createHash } from 'node:crypto';
import { conformanceTests } from 'agent-reins/testing';

const PRESETS = ['acp:claude-code', 'acp:codex', 'acp:gemini'];

/** What each preset enforces by means of its own. */
const SAFETY =
  /holds against|^rules hold|read unasked|does not run unasked|^a command finds the key|^a budget lets|^every/;

/**
 * The presets share one adapter, and are the slowest to start. Each runs the cases on safety, and every other case runs on
 * one of those that have it.
 */
export async function shareOf(kind) {
  const suites = await Promise.all(PRESETS.map((adapter) => conformanceTests({ adapter, livedIn: true })));
  const runnerOf = (name) => {
    const able = PRESETS.filter((_, index) => suites[index].some((each) => each.name === name));
    return able[createHash('sha256').update(name).digest()[0] % able.length];
  };
  return { test: (name) => SAFETY.test(name) || runnerOf(name) === kind };
}
