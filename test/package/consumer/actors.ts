// Compiled, never run: the actors as a user of `setup({ actors })` sees them.
import { createRuntime, type ReinsError, type Request, type Response, type RunResult, type Usage } from 'agent-reins';
import {
  type AgentActorEvent,
  effectKey,
  fromAsk,
  fromSession,
  fromTurn,
  type SessionActorEvent,
  startWorkflow,
} from 'agent-reins/actors';
import type { Cluster } from 'agent-reins/temporal';
import {
  type ActorRefFrom,
  type ActorRefFromLogic,
  assign,
  createActor,
  createMachine,
  fromPromise,
  type InputFrom,
  type OutputFrom,
  type SnapshotFrom,
  sendTo,
  setup,
  spawnChild,
  toPromise,
} from 'xstate';
import { z } from 'zod';

/** `is<Expected>()(value)` compiles only for exactly that type, so never for `any`. */
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...mismatch: 0 extends 1 & Actual ? [never] : [Actual, Expected] extends [Expected, Actual] ? [] : [never]
) => void;
// @ts-expect-error: the check itself refuses `any`.
is<string>()(JSON.parse(''));
// @ts-expect-error: and a narrower type.
is<string | number>()(String());

const Plan = z.object({ steps: z.array(z.string()) });
type Plan = z.infer<typeof Plan>;

const runtime = await createRuntime();
declare const cluster: Cluster;
declare const model: string | undefined;

// The logic

export const plan = fromTurn(runtime, { agent: 'coder', output: Plan, model });
export const anyone = fromTurn(runtime);
export const planner = fromTurn(runtime, { output: Plan });
export const codex = fromTurn(runtime, { agent: 'codex' });
export const pair = fromSession(runtime, { agent: 'coder' });
export const stranger = fromSession(runtime);
export const confirm = fromAsk(runtime);

// @ts-expect-error: there is no such option.
fromTurn(runtime, { agent: 'coder', permission: 'allow-all' });
// @ts-expect-error: there is no such mode.
fromTurn(runtime, { agent: 'coder', permissions: 'everything' });
// @ts-expect-error: that is Codex's.
fromTurn(runtime, { agent: 'claude', providerOptions: { webSearch: 'live' } });
// @ts-expect-error: the actor sees its turn through by itself.
fromTurn(runtime, { agent: 'coder', onTurn: () => {} });
// @ts-expect-error: and here.
fromSession(runtime, { agent: 'claude', providerOptions: { webSearch: 'live' } });
// @ts-expect-error: a schema belongs to a `send`.
fromSession(runtime, { agent: 'coder', output: Plan });
// @ts-expect-error: the host comes first.
fromTurn({ agent: 'coder' });

// A cluster as the host

is<Plan>()(
  (await toPromise(createActor(fromTurn(cluster, { agent: 'a', output: Plan }), { input: { prompt: 'Go' } }))).output,
);
fromSession(cluster, { agent: 'coder' });
fromAsk(cluster);

// Input and output

const agents = setup({
  types: {} as {
    input: { task: string };
    context: { task: string; plan?: Plan };
    events: AgentActorEvent | SessionActorEvent | { type: 'stop' };
    output: { steps: number };
  },
  actors: { plan, anyone, planner, codex, pair, stranger, confirm },
});

export const machine = agents.createMachine({
  context: ({ input }) => input,
  output: ({ context }) => ({ steps: context.plan?.steps.length ?? 0 }),
  invoke: [
    {
      src: 'plan',
      input: ({ context }) => ({ prompt: context.task, model, permissions: 'allow-edits' }),
      onDone: {
        actions: [
          assign({ plan: ({ event }) => event.output.output }),
          ({ event }) => is<RunResult<Plan>>()(event.output),
          ({ event }) => is<Plan>()(event.output.output),
          // @ts-expect-error: a plan has no such field.
          ({ event }) => event.output.output.stages,
          // @ts-expect-error: the text is no plan.
          assign({ plan: ({ event }) => event.output.text }),
        ],
      },
      // XState types every actor's error as `unknown`.
      onError: { actions: ({ event }) => is<unknown>()(event.error) },
      onSnapshot: {
        guard: ({ event }) => event.snapshot.matches({ active: 'running' }),
        actions: [
          ({ event }) => is<Request[]>()(event.snapshot.context.requests),
          ({ event }) => is<Usage>()(event.snapshot.context.usage),
          // @ts-expect-error: there is no such state.
          ({ event }) => event.snapshot.matches({ active: 'thinking' }),
          // @ts-expect-error: the input is not shown.
          ({ event }) => event.snapshot.context.prompt,
        ],
      },
    },
    {
      src: 'planner',
      input: { agent: 'coder', prompt: [{ type: 'text', text: 'Plan' }] },
      onDone: { actions: ({ event }) => is<Plan>()(event.output.output) },
    },
    {
      src: 'anyone',
      input: { agent: 'coder', prompt: 'Go', output: Plan },
      onDone: { actions: ({ event }) => is<unknown>()(event.output.output) },
    },
    { src: 'codex', input: { prompt: 'Go', providerOptions: { effort: 'high' } } },
    { src: 'codex', input: { prompt: 'Go', agent: 'claude', providerOptions: { maxTurns: 3 } } },
    { src: 'pair', onDone: { actions: ({ event }) => is<Usage>()(event.output.usage) } },
    { src: 'stranger', input: { agent: 'coder' } },
    {
      src: 'confirm',
      input: ({ context }) => ({ title: 'Go ahead?', body: context.plan?.steps.join('\n') }),
      onDone: { actions: ({ event }) => is<Response>()(event.output) },
      onSnapshot: { guard: ({ event }) => event.snapshot.matches({ active: 'waiting' }) },
    },
  ],
  entry: spawnChild('plan', { input: { prompt: 'Go' } }),
  on: {
    'agent.request': { actions: ({ event }) => is<Request>()(event.request) },
    'agent.refused': { actions: ({ event }) => is<ReinsError>()(event.error) },
    'agent.turn.done': { actions: ({ event }) => is<string>()(event.output.text) },
  },
});

const state = agents.createStateConfig;
// @ts-expect-error: a turn needs an input.
state({ invoke: { src: 'plan' } });
// @ts-expect-error: it needs a prompt.
state({ invoke: { src: 'plan', input: { model: 'small' } } });
// @ts-expect-error: also from a function.
state({ invoke: { src: 'plan', input: () => ({ model: 'small' }) } });
// @ts-expect-error: neither the defaults nor the input name an agent.
state({ invoke: { src: 'planner', input: { prompt: 'Go' } } });
// @ts-expect-error: nor here.
state({ invoke: { src: 'stranger' } });
// @ts-expect-error: there is no such mode.
state({ invoke: { src: 'plan', input: { prompt: 'Go', permissions: 'everything' } } });
// @ts-expect-error: there is no such option.
createActor(plan, { input: { prompt: 'Go', permission: 'allow-all' } });
// XState's `invoke` lets a field that is unknown pass, unless the input says what it is.
state({
  invoke: {
    src: 'plan',
    // @ts-expect-error: there is no such option.
    input: (): InputFrom<typeof plan> => ({ prompt: 'Go', permission: 'allow-all' }),
  },
});
// @ts-expect-error: that schema would make the output's type untrue.
state({ invoke: { src: 'plan', input: { prompt: 'Go', output: z.object({ count: z.number() }) } } });
// @ts-expect-error: the defaults' agent types the native options.
state({ invoke: { src: 'codex', input: { prompt: 'Go', providerOptions: { effort: 'heroic' } } } });
// @ts-expect-error: an ask needs a title.
state({ invoke: { src: 'confirm', input: { body: 'Well?' } } });
// @ts-expect-error: a spawned turn needs a prompt too.
state({ entry: spawnChild('plan', { input: {} }) });
// @ts-expect-error: there is no such event.
state({ on: { 'agent.finished': {} } });

// Commands, snapshots and emitted events

declare const turn: ActorRefFrom<typeof plan>;
declare const session: ActorRefFromLogic<typeof pair>;
declare const ask: ActorRefFrom<typeof confirm>;

turn.send({ type: 'steer', text: 'Shorter' });
turn.send({ type: 'respond', requestId: 'r', response: { type: 'deny', reason: 'No' } });
session.send({ type: 'send', prompt: 'Plan', output: Plan });
session.send({ type: 'close', force: undefined });
// @ts-expect-error: only a session takes prompts.
turn.send({ type: 'send', prompt: 'More' });
// @ts-expect-error: there is no such response.
turn.send({ type: 'respond', requestId: 'r', response: { type: 'yes' } });
// @ts-expect-error: a `send` needs a prompt.
session.send({ type: 'send' });
// @ts-expect-error: an ask takes nothing.
ask.send({ type: 'cancel' });

state({ entry: sendTo(turn, { type: 'cancel' }) });
// @ts-expect-error: a steer needs its text.
state({ entry: sendTo(turn, { type: 'steer' }) });

turn.on('message.delta', (event) => is<string>()(event.data.text));
turn.on('agent.request', (event) => is<Request>()(event.request));
session.on('agent.turn.error', (event) => is<ReinsError>()(event.error));
// @ts-expect-error: only a session's actor emits that.
turn.on('agent.turn.done', () => {});
// @ts-expect-error: only some events have text.
turn.on('usage', (event) => event.data.text);

declare const snapshot: SnapshotFrom<typeof plan>;
if (snapshot.status === 'done') is<Plan>()(snapshot.output.output);
declare const result: OutputFrom<typeof plan>;
is<RunResult<Plan>>()(result);
session.getSnapshot().matches({ open: 'busy' });

// Workflows

const actor = await startWorkflow(runtime, machine, { id: 'w', input: { task: 'Fix it' }, owner: model });
is<{ steps: number }>()(await toPromise(actor));
is<Plan | undefined>()(actor.getSnapshot().context.plan);
// @ts-expect-error: the machine has no such event.
actor.send({ type: 'pause' });

await startWorkflow(cluster, machine, { id: 'w', input: { task: 'Fix it' } });
await startWorkflow(runtime, createMachine({}), { id: 'w', migrate: (stored) => ({ ...stored, value: 'next' }) });
// @ts-expect-error: this machine needs an input.
await startWorkflow(runtime, machine, { id: 'w' });
// @ts-expect-error: a task is text.
await startWorkflow(runtime, machine, { id: 'w', input: { task: 42 } });
// @ts-expect-error: a workflow needs an id.
await startWorkflow(runtime, machine, { input: { task: 'Fix it' } });
// @ts-expect-error: `migrate` gives a snapshot.
await startWorkflow(runtime, createMachine({}), { id: 'w', migrate: () => 'next' });
// @ts-expect-error: a workflow is a machine.
await startWorkflow(runtime, plan, { id: 'w' });

fromPromise(async ({ self }) => is<string>()(effectKey(self)));
