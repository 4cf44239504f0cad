// Compiled, never run. Each expected error shows that a type is the real one rather than `any`.
import {
  type ApprovalAsk,
  claude,
  createRuntime,
  type QuestionAsk,
  type SessionOptions,
  type TurnEnd,
  tool,
} from 'agent-reins';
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

const plain = await runtime.run<number>('Count', { agent: 'coder', output: { type: 'number' } });
export const plainCount: number = plain.output;
tool({ description: 'Echo', input: { type: 'object' }, run: (input) => input });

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

const outcome = await (
  await (await runtime.openSession('id')).send('Count', { output: z.object({ count: z.number() }) })
).outcome();
if (outcome.status === 'completed') outcome.output.count.toFixed();
else if (outcome.status === 'failed') outcome.error.code.toUpperCase();
// @ts-expect-error: only a turn that completed has its output.
outcome.output.count;

export const isRisky = ({ action }: ApprovalAsk): boolean => action.type === 'command';
export const textsOf = ({ questions }: QuestionAsk): string[] => questions.map(({ text }) => text);

await runtime.run('Go', { agent: 'codex', providerOptions: { additionalContext: { log: { value: 'Red' } } } });
await runtime.startSession({ agent: 'coder', providerOptions: { anything: true } });
// @ts-expect-error: a typo.
await runtime.startSession({ agent: 'claude', providerOptions: { maxTurn: 3 } });
// @ts-expect-error: that is Codex's.
await runtime.run('Go', { agent: 'claude', providerOptions: { webSearch: 'live' } });
// @ts-expect-error: there is no such level.
await runtime.agents.save({ name: 'deep', kind: 'pi', providerOptions: { thinking: 'deep' } });
// @ts-expect-error: a kind's name types its native options.
export const options: SessionOptions<'codex'> = { agent: 'codex', providerOptions: { effort: 'heroic' } };
