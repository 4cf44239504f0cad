// Runs two turns, prints what another host needs to go on, and rewinds them.
import { createRuntime } from 'agent-reins';
import { shellTurns } from './shell-turns-agent.js';

const { storage, defaults, prompts } = JSON.parse(process.argv[2]);
const conversations = new Map();
const runtime = await createRuntime({ ...storage, adapters: [shellTurns(conversations)] });
const session = await runtime.startSession({ ...defaults, id: 'doomed' });
const { turnId } = await session.run(prompts[0]).then(() => session.run(prompts[1]));
console.log(JSON.stringify({ turnId, conversations: [...conversations] }));
await session.rewind(turnId, { id: 'once' });
