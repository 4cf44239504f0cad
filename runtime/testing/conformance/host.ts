// The program that `startHost` runs.
import { json } from 'node:stream/consumers';
import { createRuntime } from '../../index.js';
import type { HostJob } from './start-host.js';
import { loadAdapter, watched } from './subject.js';

const { adapter, storage, options, prompt } = (await json(process.stdin)) as HostJob;
const subject = watched(await loadAdapter(adapter), ({ pid }) => process.stdout.write(`${pid}\n`));
const runtime = await createRuntime({ ...storage, adapters: [subject] });
const session = await runtime.startSession(options);
await (await session.send(prompt, { id: 'first' })).text();
await runtime.close();
