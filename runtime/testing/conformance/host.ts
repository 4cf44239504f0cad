// The program that `startHost` runs.
import { json } from 'node:stream/consumers';
import { createRuntime, openStore, type Request, type Response } from '../../index.js';
import type { HostJob } from './start-host.js';
import { loadAdapter, watched } from './subject.js';

const { adapter, storage, options, prompt, reopens, approves, diesRewinding } = (await json(process.stdin)) as HostJob;
const subject = watched(await loadAdapter(adapter), ({ pid }) => process.stdout.write(`${pid}\n`));
const store = diesRewinding ? await openStore(storage.store) : storage.store;
if (typeof store !== 'string') {
  const append = store.append.bind(store);
  store.append = (writes) => {
    if (JSON.stringify(writes).includes('"session.rewound"')) process.kill(process.pid, 'SIGKILL');
    return append(writes);
  };
}
const runtime = await createRuntime({ ...storage, store, adapters: [subject] });
const decide = (request: Request): Response => {
  const action = JSON.stringify(request.kind === 'approval' && request.action);
  return approves?.some((path) => action.includes(path)) ? { type: 'approve' } : { type: 'deny' };
};
const onRequest = approves && decide;
const session = await (reopens
  ? runtime.openSession(`${options.id}`, { onRequest })
  : runtime.startSession({ ...options, onRequest }));
if (diesRewinding) await session.rewind(diesRewinding);
else await (await session.send(prompt, { id: reopens ? 'later' : 'first' })).text();
await runtime.close();
