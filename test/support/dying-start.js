// A host that is killed in the middle of a start, once the session's place has been made.
import { createRuntime } from 'agent-reins';
import { scriptedAgent } from 'agent-reins/testing';

const { storage, options } = JSON.parse(process.argv[2]);
const adapter = { ...scriptedAgent([]), open: () => process.kill(process.pid, 'SIGKILL') };
const runtime = await createRuntime({ adapters: [adapter], sealKey: 'a'.repeat(64), ...storage });
await runtime.startSession({ agent: 'scripted', ...options });
