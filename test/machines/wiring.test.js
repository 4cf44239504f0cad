import { describeMove, describeTree, exploreLifecycle, wayTo } from 'agent-reins/graph';
import { Rig } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';

// The product's paths, on the real runtime and a real SQLite store. After each move its machines must be where the
// model's are, and at the end it must have published and stored what the model's effects stand for.

const startupOf = ({ tree }) => tree['session/startup'];

/**
 * What the runtime does at once by itself here: it takes a ready session, finds room in line and nothing in the
 * background, and has nothing to wait for in an agent that is not open.
 */
function automatic(state) {
  const startup = startupOf(state);
  if (startup?.matches({ starting: { acknowledging: 'offered' } })) return 'ack';
  const { session, 'session/turn': turn } = state.tree;
  if (startup?.hasTag('waitsInLine') || turn?.hasTag('waitsInLine')) return 'xstate.done.actor.acquire';
  if (session.matches({ live: 'drowsy' })) return 'xstate.done.actor.check';
  if (session.children.release && state.ledger.process === 'none') return 'xstate.done.actor.release';
  const unopened = ['reconciling', 'opening'].includes(startup?.context.phase);
  return unopened && startup.matches({ rollingBack: 'closingAgent' }) ? 'xstate.done.actor.release' : undefined;
}

/** After such a move the agent is not open either, which the state alone does not show. */
const endsWaking = ({ from, result }) =>
  from.state.tree['session/turn']?.children.wake && result.tree.session.children.release;

/** The model also has moves that nothing outside the runtime can cause. */
function possible({ event }, state) {
  const { type } = event;
  if (automatic(state)) return type === automatic(state) && event.output !== false;
  if (type === 'xstate.done.actor.record') return event.output;
  const asleep = state.tree.session.matches('asleep') || state.tree['session/turn']?.context.asleep;
  if (asleep && ['lost', 'store.failed'].includes(type)) return false;
  const startup = startupOf(state);
  const { silence } = state.input.timeouts;
  if (type === 'ack') return false;
  // Only a connected agent can be lost, or give the journal something to write.
  if (startup && ['lost', 'store.failed'].includes(type)) {
    return startup.matches({ starting: 'committing' }) || startup.matches({ starting: 'acknowledging' });
  }
  // A failed write that a turn may do without also ends the wait for that write, which is two moves.
  const turn = state.tree['session/turn'];
  if (type === 'store.failed' && turn?.matches({ active: 'unsent' })) return turn.context.mustStore;
  // The runtime holds the agent's end back until a steer has settled, and only a caller's turn has a schema.
  if (type === 'agent.ended') return !turn.context.steering && !(event.review && turn.context.byAgent);
  // The two requests are alike, so a path ends where only the second is left.
  if (state.tree['session/turn/request.b'] && !state.tree['session/turn/request.a']) return false;
  // With a silence timeout, the output that proves admission is a second move.
  return type !== 'agent.admitted' || silence === undefined;
}

/** One path for each move between two combinations of states. Edges that differ only in context share one. */
const paths = new Map();
for (const edge of exploreLifecycle({ allow: possible }).flatMap(({ edges }) => edges)) {
  const { state } = edge.from;
  const name = `${describeTree(state.tree)} | ${describeMove(edge.move)} | ${describeTree(edge.result.tree)}`;
  const way = wayTo(edge.from);
  if (!automatic(state) && !paths.has(name) && !way.some(endsWaking)) paths.set(name, [...way, edge]);
}

const plain = ({ tree }) =>
  JSON.parse(
    JSON.stringify(
      Object.fromEntries(Object.entries(tree).map(([address, { value, context }]) => [address, { value, context }])),
    ),
  );

/** The lifecycle events that a path's effects stand for. */
function eventsOf(path) {
  const types = [];
  const shown = new Set();
  for (const { move, result } of path) {
    for (const { actor, type, params } of result.effects) {
      if (actor === 'startup' && type === 'finish' && params.failure === null) types.push('session.ready');
      if (type === 'announceAsleep') types.push('session.asleep');
      if (actor === 'dispatch' && type === 'start') types.push('session.ready');
      if (actor === 'turn' && type === 'start') types.push('turn.queued');
      if (type === 'announceStart') types.push('turn.started');
      if (type === 'announce') types.push('request.created');
      if (type === 'announce') shown.add(params);
      if (type === 'settle' && shown.delete(params.id)) {
        types.push(
          ['answered', 'cancelled'].includes(params.end)
            ? 'request.resolved'
            : params.end === 'parked'
              ? 'request.parked'
              : 'request.expired',
        );
      }
      // A turn whose write has certainly failed was never accepted.
      const refused = params?.cause === 'not_stored' && move.event.stalled === false;
      if (actor === 'turn' && type === 'finish' && refused) types.pop();
      else if (actor === 'turn' && type === 'finish') types.push(`turn.${params.status}`);
      if (type === 'announceEnd') types.push(`session.${params}`);
    }
  }
  return types;
}

/** A path on which an answer is reviewed needs a turn with a schema, and with a repair to spare unless it gives up. */
function withSchema(move, path) {
  if (move.event.type !== 'send' || !path.some((edge) => edge.move.event.review)) return move;
  return { ...move, event: { ...move.event, repairs: path.at(-1).move.event.output === 'invalid' ? 0 : 1 } };
}

const lifecycle = (events) =>
  events.filter(({ type }) => /^(session|turn|request)\./.test(type) && type !== 'turn.steered');
const count = (events, pattern) => events.filter(({ type }) => pattern.test(type)).length;

test.each([...paths])('%s', async (_, path) => {
  const { timeouts, failStop, anonymous } = path[0].from.state.input;
  const rig = await Rig.create({}, '{}', { processes: 1 });
  onTestFinished(() => rig.store.close());
  const seen = [];
  rig.runtime.observe().subscribe((event) => seen.push(event));
  await rig.start({ timeouts, storeFailure: failStop ? 'stop' : 'degrade', id: anonymous ? undefined : 'mine' });

  let state;
  for (const edge of path) {
    if (!automatic(edge.from.state)) await rig.perform(withSchema(edge.move, path));
    state = endsWaking(edge) ? edge.to.edges.find(({ move }) => move.event.actorId === 'release').to : edge.to;
    while (automatic(state.state)) state = state.edges[0].to;
    expect(rig.states(), describeMove(edge.move)).toEqual(plain(state.state));
  }
  rig.free();
  await rig.clock.advance(0);
  await rig.runtime.close();

  const published = lifecycle(seen);
  const expected = eventsOf(path);
  expect(published.slice(0, expected.length).map(({ type }) => type)).toEqual(expected);
  expect(count(published, /^turn\.(completed|failed|cancelled|interrupted)/)).toBe(count(published, /^turn\.queued/));
  expect(count(published, /^request\.(resolved|expired|parked)/)).toBe(count(published, /^request\.created/));

  const sessions = await rig.store.sessions({});
  expect(sessions.map(({ live }) => live)).toEqual(published.length > 0 ? [false] : []);
  if (published.length > 0) expect(lifecycle(await rig.store.events(sessions[0].id, 0))).toEqual(published);
});
