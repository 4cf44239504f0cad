// Loaded ahead, since a move does not wait for the first reading of a budget to import it.
import '@pydantic/genai-prices';
import { describeMove, describeTree, wayTo } from 'agent-reins/graph';
import { Rig } from 'agent-reins/testing';
import { expect, onTestFinished } from 'vitest';
import { walk } from './product.js';

/** After such a move the agent is not open either, which the state alone does not show. */
const endsWaking = ({ from, result }) =>
  from.state.tree['session/turn']?.matches({ active: { unsent: { queued: 'waking' } } }) &&
  result.tree.session.children.release;

/**
 * By name, paths that make each move between two combinations of states. Edges that differ only in context share one.
 * `products` has the explored product of each input.
 */
export function wiringPaths(products) {
  const edges = products
    // Only the runtime itself borrows a session, which the tests of parked requests cover.
    .filter(([start]) => !start.state.input.borrowed)
    .flatMap((vertices) => performable(vertices))
    .flatMap((vertex) => vertex.edges);
  const paths = new Map();
  for (const edge of edges) {
    const { state } = edge.from;
    const name = `${describeTree(state.tree)} | ${describeMove(edge.move)} | ${describeTree(edge.result.tree)}`;
    if (paths.has(name) || Rig.automaticMove(state)) continue;
    const way = wayTo(edge.from);
    if (!way.some(endsWaking)) paths.set(name, [...way, edge]);
  }
  // A longer path makes the same moves, and checks the same states on its way.
  const passed = new Set([...paths.values()].flatMap((path) => path.slice(0, -1)));
  return new Map([...paths].filter(([, path]) => !passed.has(path.at(-1))));
}

function performable(vertices) {
  const edges = new Map(vertices.map((vertex) => [vertex.state.key, vertex.edges]));
  return walk(vertices[0].state, (state) => edges.get(state.key).filter(({ move }) => Rig.canPerform(move, state)));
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
  for (const { result } of path) {
    for (const { actor, type, params } of result.effects) {
      if (actor === 'startup' && type === 'finish' && params.failure === null) types.push('session.ready');
      if (type === 'announceAsleep') types.push('session.asleep');
      if (type === 'announceReady') types.push('session.ready');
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
      if (type === 'revise' || params?.status === 'retracted') types.pop();
      const isEnd = actor === 'turn' && ['finish', 'revise'].includes(type);
      if (isEnd && !['requeued', 'retracted'].includes(params.status)) types.push(`turn.${params.status}`);
      if (type === 'announceEnd') types.push(`session.${params}`);
    }
  }
  return types;
}

/** A path on which an answer is reviewed needs a turn with a schema. */
function withSchema(move, path) {
  if (move.event.type !== 'send' || !path.some((edge) => edge.move.event.review)) return move;
  return { ...move, event: { repairs: 0, ...move.event } };
}

const lifecycle = (events) =>
  events.filter(({ type }) => /^(session|turn|request)\./.test(type) && type !== 'turn.steered');
const count = (events, pattern) => events.filter(({ type }) => pattern.test(type)).length;

/** Plays a path on the real runtime, whose machines must be where the model's are after each move. */
export async function follow(path) {
  const { timeouts, failStop, anonymous, leased } = path[0].from.state.input;
  const rig = await Rig.create({}, '{}', { processes: 1 }, leased);
  onTestFinished(() => rig.store.close());
  const seen = [];
  rig.runtime.observe().subscribe((event) => seen.push(event));
  await rig.start({ timeouts, storeFailure: failStop ? 'stop' : 'degrade', id: anonymous ? undefined : 'mine' });

  let state;
  for (const edge of path) {
    if (!Rig.automaticMove(edge.from.state)) await rig.perform(withSchema(edge.move, path));
    state = endsWaking(edge) ? edge.to.edges.find(({ move }) => move.event.actorId === 'release').to : edge.to;
    while (Rig.automaticMove(state.state)) state = state.edges[0].to;
    expect(rig.states(), describeMove(edge.move)).toEqual(plain(state.state));
  }
  return { rig, seen, path, ledger: state.state.ledger };
}

/** Closes the runtime at the end of a path. It must have published and stored what the model's effects stand for. */
export async function expectEvents({ rig, seen, path, ledger }) {
  rig.free();
  await rig.clock.advance(0);
  await rig.runtime.close();

  const published = lifecycle(seen);
  const expected = eventsOf(path);
  expect(published.slice(0, expected.length).map(({ type }) => type)).toEqual(expected);
  const requeued = (await rig.store.waitingTurns(published[0]?.sessionId ?? '')).length;
  const ends = count(published, /^turn\.(completed|failed|cancelled|interrupted)/);
  if (!ledger.leaseLost) expect(ends + requeued).toBe(count(published, /^turn\.queued/));
  expect(count(published, /^request\.(resolved|expired|parked)/)).toBe(count(published, /^request\.created/));

  // The next owner settles what a lost lease leaves, and a write that was given up on may still land with its success.
  if (ledger.leaseLost || path.some(({ result }) => result.effects.some(({ type }) => type === 'revise'))) return;
  const sessions = await rig.store.sessions({});
  expect(sessions.map(({ live }) => live)).toEqual(published.length > 0 ? [false] : []);
  if (published.length > 0) expect(lifecycle(await rig.store.events(sessions[0].id, 0))).toEqual(published);
}
