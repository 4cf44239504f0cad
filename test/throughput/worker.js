// A worker whose agent answers at once. On each message it reports the CPU time that it has used.
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { createRuntime } from 'agent-reins';
import { openPostgresStore } from 'agent-reins/postgres';
import { startWorker } from 'agent-reins/temporal';
import { scriptedAgent } from 'agent-reins/testing';

const { url, ...temporal } = JSON.parse(process.argv[2]);
Runtime.install({ logger: new DefaultLogger('ERROR') });
const agent = scriptedAgent((prompt) => ({ text: Array.from({ length: 20 }, () => prompt) }));
await startWorker(await createRuntime({ store: await openPostgresStore(url), adapters: [agent] }), temporal);
process.on('message', () => process.send({ cpu: process.cpuUsage(), prompts: agent.prompts }));
process.on('disconnect', () => process.exit());
process.send('ready');
