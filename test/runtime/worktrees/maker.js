// Calls `createWorktree` with each of some options at once, in a host of its own, and prints the paths.
import { createRuntime } from 'agent-reins';

const { storage, worktrees } = JSON.parse(process.argv[2]);
const runtime = await createRuntime({ ...storage, sealKey: 'a'.repeat(64) });
const onOutput = (text) => process.stdout.write(text);
for (const { path } of await Promise.all(worktrees.map((options) => runtime.createWorktree({ ...options, onOutput }))))
  console.log(path);
await runtime.close();
