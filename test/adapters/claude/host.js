// A host process of its own: runs one turn of a stored session, and prints its outcome.
import { createRuntime } from 'agent-reins';

const { store, start, open, prompt } = JSON.parse(process.argv[2]);
const runtime = await createRuntime({ store });
const session = start ? await runtime.startSession(start) : await runtime.openSession(open);
const turn = await session.send(prompt);
console.log(JSON.stringify(await turn.outcome()));
await runtime.close();
