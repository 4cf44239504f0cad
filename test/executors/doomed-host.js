// Runs one command through the shell agent, prints its answer, and stays until it is killed.
import { createRuntime } from 'agent-reins';
import { shellAgent } from './shell-agent.js';

const { stateDir, options, command } = JSON.parse(process.argv[2]);
const runtime = await createRuntime({
  adapters: [shellAgent],
  stateDir,
  store: `${stateDir}.db`,
  sealKey: '0'.repeat(64),
});
const session = await runtime.startSession({ agent: 'shell', ...options });
console.log(await (await session.send(command)).text());
