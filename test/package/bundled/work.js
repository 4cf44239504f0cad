// The part of an application that uses Reins. It reaches all that Reins loads late or hands to another process.
import { createRuntime, tool } from 'agent-reins';
import { fromTurn } from 'agent-reins/actors';
import { withConsole } from 'agent-reins/console';
import { createHandler } from 'agent-reins/http';
import { connect, startWorker } from 'agent-reins/temporal';
import { scriptedAgent } from 'agent-reins/testing';

const ripeness = tool({ description: 'Ripeness', input: { type: 'object' }, readOnly: true, run: () => 'Ripe' });

/** Runs a turn with each of the `options`, and leaves a session open on the first. */
export async function work({ store, options }) {
  const runtime = await createRuntime({ store, tools: { ripeness }, telemetry: true });
  let completed = 0;
  runtime.observe().subscribe(({ type }) => type === 'turn.completed' && completed++);
  const results = await Promise.all(options.map((each) => runtime.run('Go', each)));
  await runtime.startSession(options[0]);

  const handler = withConsole(createHandler(runtime));
  const headers = { authorization: `Bearer ${handler.token}` };
  const get = (path) => handler.fetch(new Request(`http://127.0.0.1${path}`, { headers }));
  const scripted = await createRuntime({ adapters: [scriptedAgent(['7'])] });
  return {
    texts: results.map(({ text }) => text),
    completed,
    stored: (await runtime.listSessions()).length,
    typed: (await scripted.run('Count', { agent: 'scripted', output: { type: 'number' } })).output,
    statuses: [(await get('/main.js')).status, (await get('/api/openapi.json')).status],
    exports: [typeof fromTurn, typeof connect],
    worker: await startWorker(runtime).catch(({ code }) => code),
  };
}
