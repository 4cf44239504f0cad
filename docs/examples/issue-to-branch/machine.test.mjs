// node --test machine.test.mjs
// The tests are generated from the machine, and start no agent.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime } from 'agent-reins';
import { transitionTests } from 'agent-reins/graph';
import { issueMachine } from './machine.mjs';

const runtime = await createRuntime();
const machine = issueMachine(runtime, { install: 'npm ci', test: 'npm test', usd: 5 });

const tests = transitionTests(machine, {
  inputs: [{ id: 'issue-42', title: 'The median is wrong', body: '', cwd: '.' }],
  check: ({ context }) => assert.ok(context.attempt <= 3),
});
for (const { name, run } of tests) test(name, run);
await runtime.close();
