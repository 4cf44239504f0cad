import { effectKey, fromAsk, fromSession, fromTurn } from 'agent-reins/actors';
import { assign, fromPromise, sendParent, sendTo, setup, spawnChild } from 'xstate';

// One machine with every kind of step. A task is named in angle brackets, and its agent answers with that name. With `ask`
// in its name the agent asks for an approval first. Nobody ever answers a request with `never` in it.

const APPROVE = { type: 'approve' };
const final = { type: 'final' };

const note = (list, read) => assign({ [list]: ({ context, event }) => [...context[list], read(event)] });
const noteText = note('texts', ({ output }) => output.text);
const isFrom =
  (id) =>
  ({ event }) =>
    event.actorId === id;
const approve = (id) => ({
  guard: isFrom(id),
  actions: sendTo(id, ({ event }) => ({ type: 'respond', requestId: event.request.id, response: APPROVE })),
});

/** A region that is in one state, and then in its final one. */
const region = (working) => ({ initial: 'working', states: { working, over: final } });

/** Two rounds of a turn, a person's confirmation, a child machine and a timer. The turns share a conversation. */
const rounds = (id) => ({
  initial: 'planning',
  states: {
    planning: {
      invoke: {
        id: 'plan',
        src: 'turn',
        input: ({ context }) => ({ prompt: `<ask-plan-${context.round}>`, sessionId: `${id}-plans` }),
        onDone: { target: 'confirming', actions: noteText },
      },
    },
    confirming: {
      invoke: {
        src: 'ask',
        input: ({ context }) => ({ title: `<confirm-${context.round}>` }),
        onDone: { target: 'building', actions: note('texts', ({ output }) => output.type) },
      },
    },
    building: {
      invoke: { src: 'builder', input: ({ context }) => context.round, onDone: 'cooling' },
      on: { built: { actions: noteText } },
    },
    cooling: {
      entry: assign({ round: ({ context }) => context.round + 1 }),
      after: { 1000: [{ guard: ({ context }) => context.round <= 2, target: 'planning' }, { target: 'over' }] },
    },
    over: final,
  },
});

const builder = (turn) =>
  setup({ actors: { turn } }).createMachine({
    context: ({ input }) => ({ round: input }),
    ...region({
      invoke: {
        id: 'build',
        src: 'turn',
        input: ({ context }) => ({ prompt: `<ask-build-${context.round}>`, env: { TOKEN: 'secret' } }),
        onDone: { target: 'over', actions: sendParent(({ event }) => ({ type: 'built', output: event.output })) },
      },
      on: { 'agent.request': approve('build') },
    }),
  });

const SPAWNED = ['a', 'b'];
const spawning = region({
  entry: SPAWNED.map((id) => spawnChild('turn', { id, input: { prompt: `<spawn-${id}>` } })),
  on: Object.fromEntries(SPAWNED.map((id) => [`xstate.done.actor.${id}`, { actions: noteText }])),
  always: { guard: ({ context }) => SPAWNED.every((id) => context.texts.includes(`<spawn-${id}>`)), target: 'over' },
});

const talking = region({
  invoke: { id: 'pair', src: 'session', onDone: 'over' },
  entry: [
    ...['<talk-1>', '<ask-talk-2>', '<talk-3>'].map((prompt) => sendTo('pair', { type: 'send', prompt })),
    sendTo('pair', { type: 'close' }),
  ],
  on: {
    'agent.request': approve('pair'),
    'agent.turn.done': { guard: isFrom('pair'), actions: noteText },
    'agent.turn.error': { guard: isFrom('pair'), actions: note('texts', ({ error }) => error.message) },
  },
});

/** Steps that are left while their requests wait. */
const abandoning = region({
  invoke: [
    { src: 'turn', input: { prompt: '<ask-never-turn>' } },
    { src: 'ask', input: { title: '<never-ask>' } },
    { id: 'left', src: 'session' },
  ],
  entry: sendTo('left', { type: 'send', prompt: '<ask-never-session>' }),
  after: { 1500: 'over' },
});

/** Steps that are told to give up while their requests wait. */
const cancelling = {
  type: 'parallel',
  states: Object.fromEntries(
    [
      ['cancelled', 'turn', { prompt: '<ask-never-cancelled>' }, { type: 'cancel' }],
      ['closed', 'session', {}, { type: 'close', force: true }],
    ].map(([id, src, input, command]) => [
      id,
      region({
        invoke: {
          id,
          src,
          input,
          onDone: 'over',
          onError: { guard: ({ event }) => event.error.code === 'cancelled', target: 'over' },
        },
        entry: src === 'session' ? sendTo(id, { type: 'send', prompt: '<ask-never-closed>' }) : [],
        after: { 500: { actions: sendTo(id, command) } },
      }),
    ]),
  ),
};

const paying = region({ invoke: { id: 'pay', src: 'pay', onDone: { target: 'over', actions: noteText } } });

/** Notes each outside event with the state that it finds. Every third goes out, and the next comes back by history. */
const listening = {
  initial: 'here',
  states: {
    here: {
      initial: 'odd',
      states: {
        odd: { on: { note: { target: 'even', actions: note('notes', ({ n }) => `odd ${n}`) } } },
        even: { on: { note: { target: '#away', actions: note('notes', ({ n }) => `even ${n}`) } } },
        last: { type: 'history' },
      },
    },
    away: { id: 'away', on: { note: { target: 'here.last', actions: note('notes', ({ n }) => `away ${n}`) } } },
    over: final,
  },
  on: { finish: '.over' },
};

/** The machine, for one runtime. `pay` is called with the key of each run of the machine's own actor. */
export function richMachine(runtime, { id, cwd, pay }) {
  const defaults = { agent: 'scripted', cwd, permissions: 'allow-reads' };
  const turn = fromTurn(runtime, defaults);
  return setup({
    actors: {
      ...{ turn, ask: fromAsk(runtime), session: fromSession(runtime, defaults), builder: builder(turn) },
      pay: fromPromise(({ self }) => pay(effectKey(self)).then(() => ({ text: 'paid' }))),
    },
  }).createMachine({
    id: 'rich',
    context: { round: 1, texts: [], notes: [] },
    output: ({ context }) => ({ texts: context.texts.toSorted(), notes: context.notes }),
    ...region({
      type: 'parallel',
      states: { rounds: rounds(id), spawning, talking, abandoning, cancelling, paying, listening },
      onDone: 'over',
    }),
  });
}

/** What the machine ends with after this many outside events. */
export function outputAfter(notes) {
  const tasks = [1, 2].flatMap((round) => [`<ask-plan-${round}>`, 'approve', `<ask-build-${round}>`]);
  return {
    texts: [...tasks, '<spawn-a>', '<spawn-b>', '<talk-1>', '<ask-talk-2>', '<talk-3>', 'paid'].toSorted(),
    notes: Array.from({ length: notes }, (_, n) => `${n === 0 ? 'odd' : n % 2 ? 'even' : 'away'} ${n}`),
  };
}
