import { conformanceTests } from 'agent-reins/testing';
import { test } from 'vitest';
import { agentPath } from '../agents/install.js';

/** Declares the conformance suite for a built-in kind, on its pinned CLI, or `only` the cases whose names match. */
export async function conforms(kind, { executor, executable = agentPath(kind), only = /./ } = {}) {
  for (const { name, run } of await conformanceTests({ adapter: kind, executable, executor }))
    if (only.test(name)) test(name, run, 90_000);
}
