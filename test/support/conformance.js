import { conformanceTests } from 'agent-reins/testing';
import { test } from 'vitest';
import { agentPath } from '../agents/install.js';

/** Declares the conformance suite for a built-in kind, on its pinned CLI. */
export async function conforms(kind) {
  for (const { name, run } of await conformanceTests({ adapter: kind, executable: agentPath(kind) }))
    test(name, run, 90_000);
}
