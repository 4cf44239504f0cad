// Makes each call from an action of a user's machine, on a session that has slept and has a request open. It prints
// which build of XState ran, and how each turn ended.
import { createRuntime } from 'agent-reins';
import { scriptedAgent } from 'agent-reins/testing';
import { createActor, createMachine } from 'xstate';

const user = createActor(createMachine({ on: { call: { actions: ({ event }) => event.call() } } })).start();
const inAction = (call) => new Promise((resolve) => user.send({ type: 'call', call: () => resolve(call()) }));

const agent = scriptedAgent(() => [{ tool: 'shell', action: { type: 'command', command: 'make' } }, { hang: true }]);
const runtime = await createRuntime({ adapters: [agent], limits: { processes: 1 } });
const calls = {
  steer: ({ turn }) => turn.steer('Be brief').then(() => turn.cancel()),
  cancel: ({ turn }) => turn.cancel(),
  abort: ({ controller }) => controller.abort(),
  respond: ({ request }) => runtime.respond(request.id, { type: 'cancel' }),
  close: ({ session }) => session.close({ force: true }),
  closeRuntime: () => runtime.close(),
};

const sessions = {};
for (const name of Object.keys(calls))
  sessions[name] = await inAction(() => runtime.startSession({ agent: 'scripted' }));

const ends = {};
for (const [name, call] of Object.entries(calls)) {
  const [session, controller] = [sessions[name], new AbortController()];
  const turn = await inAction(() => session.send('Build it', { signal: controller.signal }));
  for await (const { type, data } of turn.events()) {
    if (type === 'request.created') await inAction(() => call({ session, turn, controller, request: data }));
  }
  ends[name] = (await turn.outcome()).status;
}
console.log(JSON.stringify({ build: import.meta.resolve('xstate'), ...ends }));
