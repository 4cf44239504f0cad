// Compiled, never run. Each expected error shows that a type is the real one rather than `any`.
import { claude, createRuntime, type TurnEnd, tool } from 'agent-reins';
import { consoleLink, withConsole } from 'agent-reins/console';
import { createHandler, listen, type SessionBody, watchMachines } from 'agent-reins/http';
import { openPostgresStore } from 'agent-reins/postgres';
import { z } from 'zod';

const runtime = await createRuntime({ agents: { coder: claude({ providerOptions: { maxTurns: 3 } }) } });
const turn = await (await runtime.startSession({ agent: 'coder' })).send('Go');
export const status: TurnEnd = (await turn.outcome()).status;

turn.observe().subscribe((event) => {
  if (event.type === 'message.delta') process.stdout.write(event.data.text);
  // @ts-expect-error: only some events have text.
  else process.stdout.write(event.data.text);
});

// @ts-expect-error: there is no such mode.
await runtime.startSession({ agent: 'coder', permissions: 'everything' });

// @ts-expect-error: native options are typed.
claude({ providerOptions: { maxTurns: 'three' } });

const { output } = await runtime.run('Count', { agent: 'coder', output: z.object({ count: z.number() }) });
export const count: number = output.count;
// @ts-expect-error: the schema types the result.
output.total;

// @ts-expect-error: the schema types the input.
tool({ description: 'Shout', input: z.object({ id: z.number() }), run: ({ id }) => id.toUpperCase() });

const machines = watchMachines();
const shared = await createRuntime({ store: await openPostgresStore('postgres://host/db'), inspect: machines.inspect });
// @ts-expect-error: a lease is a number.
await openPostgresStore('postgres://host/db', { leaseMs: '20s' });

const handler = withConsole(createHandler(shared, { machines, authorize: (owner) => ({ owner }) }));
export const link: string = consoleLink((await listen(handler)).url, handler.token);
// @ts-expect-error: a verdict names an owner.
createHandler(shared, { authorize: () => true });
// @ts-expect-error: the console stands before a handler.
withConsole(shared);
// @ts-expect-error: replies are typed.
export const state: SessionBody['state'] = 'dancing';
