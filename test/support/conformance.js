import { conformanceTests } from 'agent-reins/testing';
import { test } from 'vitest';
import { agentPath } from '../agents/install.js';

/** Declares the conformance suite for a built-in kind, on its pinned CLI, or `only` the cases whose names match. */
export async function conforms(kind, { executable = agentPath(kind), only = /./, ...more } = {}) {
  const subject = { adapter: kind, executable, livedIn: !process.env.EMPTY_HOME, ...more };
  for (const { name, run, skip } of await conformanceTests(subject))
    if (process.env.EVERY_CASE || only.test(name)) test(name, { skip, timeout: 90_000 }, run);
}
