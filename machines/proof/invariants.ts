import type { SlotUse } from '../charts/effects.js';
import { messageOf } from '../contract/errors.js';
import { wayTo } from '../graph/explore.js';
import { delayOf } from '../graph/steps.js';
import { isOpenStub } from '../graph/stubs.js';
import {
  describeMove,
  describeTree,
  exploreLifecycle,
  type ProductOptions,
  type ProductState,
  type ProductVertex,
} from './product.js';
import { RULES } from './rules.js';
import { stranded } from './stranded.js';

/** A promise about every reachable state. `breaches` gives the states in which it does not hold. */
export interface Invariant {
  name: string;
  breaches(vertices: ProductVertex[]): ProductVertex[];
  /** Present if one state alone can show a breach. */
  isBad?(state: ProductState): boolean;
}

const never = (name: string, isBad: (state: ProductState) => boolean): Invariant => ({
  name,
  isBad,
  breaches: (vertices) => vertices.filter(({ state }) => isBad(state)),
});

const hasEnded = ({ tree }: ProductState): boolean => tree.session?.status === 'done';
const waitsOnOthers = ({ tree }: ProductState): boolean =>
  Object.values(tree).some((snapshot) => snapshot.hasTag('waitsOnPerson') || snapshot.hasTag('waitsInLine'));

/** Whether the session would give up its slot if it were asked. */
const isOnOffer = ({ tree }: ProductState): boolean =>
  (tree['session/turn']?.can({ type: 'park' }) ?? tree.session?.can({ type: 'sleep' })) === true;

function slotUseOf(state: ProductState): SlotUse {
  const { session, 'session/turn': turn } = state.tree;
  if (turn) return isOnOffer(state) || turn.children.check ? 'overdue' : 'using';
  if (isOnOffer(state)) return 'spare';
  return state.ledger.announced || session?.matches('asleep') || session?.children.check || session?.children.release
    ? 'leaving'
    : 'using';
}

/** It makes a turn the agent's own, and a step's result the least useful. */
const PAYLOAD = { route: 'byAgent', output: false };

/** Each machine, with the events that it must act on in a state. The product has no move for one that is ignored. */
function owed({ input, ledger, tree }: ProductState): [address: string, types: unknown[]][] {
  const isOpen = !ledger.end;
  const isHeard = ledger.turn?.working && !tree['session/turn']?.matches({ active: 'admitting' });
  const isLaunching = (address: string): boolean => /opening|waking/.test(JSON.stringify(tree[address]?.value ?? ''));
  return [
    ['session', [isOpen && 'close', isOpen && 'lost', isOpen && !ledger.draining && 'drain', 'lease.lost']],
    ['session', [isOpen && input.failStop && 'store.failed', ledger.borrowed && 'adopt']],
    ['session', [tree.session?.hasTag('takesAgentWork') && 'send']],
    ...Object.entries(tree).map(([address, { children }]): [string, unknown[]] => [
      address,
      Object.keys(children).map((id) => id !== 'agent' && isOpenStub(children[id]) && `xstate.done.actor.${id}`),
    ]),
    ['session', [tree.session?.hasTag('waitsOnPerson') && 'rewind']],
    ['session/turn', [tree['session/turn']?.children.before && 'xstate.error.actor.before']],
    [
      'session/startup',
      ['undo', 'prepare'].map((id) => tree['session/startup']?.children[id] && `xstate.error.actor.${id}`),
    ],
    ['session/turn', [ledger.unstoredSuccess && 'stored', ledger.turn?.working && 'agent.refused']],
    ['session/turn', [ledger.turn && 'cancel', isHeard && 'agent.ended', isHeard && 'agent.asked']],
    ...['session/startup', 'session/turn'].map((address): [string, unknown[]] => [
      address,
      [isLaunching(address) && 'agent.refused'],
    ]),
    ...Object.entries(ledger.requests).map(([id, { replied }]): [string, unknown[]] => [
      `session/turn/request.${id}`,
      ['agent.withdrew', !replied && 'respond', !replied && 'cancel'],
    ]),
  ];
}

/** What holds for a session, whatever its agent, its store, its caller and time do. */
export const INVARIANTS: readonly Invariant[] = [
  never('no machine throws', ({ tree }) => Object.values(tree).some(({ status }) => status === 'error')),
  ...Object.keys(RULES).map((name) => never(name, ({ ledger }) => ledger.fault === name)),
  never('no turn is dropped without a terminal event', ({ ledger, tree }) => !!ledger.turn && !tree['session/turn']),
  never(
    'nothing uncertain returns to idle or to sleep',
    ({ ledger, tree }) => ledger.uncertain && tree.session?.hasTag('waitsOnPerson') === true,
  ),
  never(
    'a session that is asleep, retired or closed holds no process',
    (state) =>
      (hasEnded(state) || state.tree.session?.matches({ asleep: 'sleeping' }) === true) &&
      state.ledger.process !== 'none',
  ),
  never(
    'where a success must be stored to count, its turn lasts until it is',
    ({ ledger, tree }) => ledger.unstoredSuccess && !tree['session/turn'],
  ),
  never(
    'the agent is heard exactly while it has a prompt',
    ({ ledger, tree }) => !!ledger.turn && ledger.turn.working !== tree['session/turn']?.hasTag('hearsAgent'),
  ),
  never(
    'a session with nothing to do closes exactly if no caller has it',
    ({ ledger, tree: { session } }) =>
      !!session?.hasTag('waitsOnPerson') && session.can({ type: 'queue.empty' }) !== ledger.borrowed,
  ),
  never(
    'a session that could spare its process gives it up when its next turn waits for a usage limit',
    (state) => state.tree.session?.can({ type: 'queue.held' }) !== (!state.tree['session/turn'] && isOnOffer(state)),
  ),
  never(
    'no order of a caller, report of the agent, result of a step or loss is ignored',
    (state) =>
      !hasEnded(state) &&
      owed(state).some(([address, types]) =>
        types.some((type) => type && !state.tree[address]?.can({ type, ...PAYLOAD })),
      ),
  ),
  never(
    'a session that has to end stops its start or its turn at once, and waits for nobody',
    (state) =>
      !!state.ledger.end &&
      (!!state.ledger.turn ||
        waitsOnOthers(state) ||
        (!!state.ledger.announced && !state.tree.session?.context.end) ||
        state.tree['session/startup']?.matches('starting') === true),
  ),
  never(
    'a session ends as it has announced, or unannounced if it never started',
    (state) =>
      hasEnded(state) &&
      state.tree.session?.value !== (state.ledger.announced ?? (state.ledger.started ? null : 'abandoned')),
  ),
  never(
    'those who wait for a slot know how the session uses its own',
    (state) => state.ledger.slot !== slotUseOf(state),
  ),
  {
    name: 'a process that only waits for a person is offered to others in time',
    breaches: (vertices) =>
      stranded(
        vertices,
        (state) =>
          isOnOffer(state) ||
          state.ledger.process !== 'held' ||
          !Object.values(state.tree).some((snapshot) => snapshot.hasTag('waitsOnPerson')),
        ({ event }) => ['handOver', 'idle', 'recheck', 'command'].includes(delayOf(event) ?? ''),
      ),
  },
  {
    name: 'every turn has a way to its terminal event',
    breaches: (vertices) => stranded(vertices, ({ ledger }) => !ledger.turn),
  },
  {
    name: 'every wait has a deadline, or is for a person, a slot or a rewind, which has deadlines of its own',
    breaches: (vertices) =>
      stranded(
        vertices,
        (state) => hasEnded(state) || waitsOnOthers(state) || state.tree.session?.hasTag('rewinds') === true,
        ({ event }) => delayOf(event) !== undefined,
      ),
  },
];

/** Explores a session's machines together and checks every invariant. Throws with a shortest trace to a breach. */
export function proveLifecycle(options?: ProductOptions): { states: number; edges: number } {
  return checkInvariants(exploreLifecycle({ ...options, until: isBreach }));
}

/** Whether one state alone shows that an invariant does not hold. */
export function isBreach(state: ProductState): boolean {
  return INVARIANTS.some(({ isBad }) => isBad?.(state));
}

/** Checks every invariant on an explored product, and counts it. Throws with a shortest trace to a breach. */
export function checkInvariants(vertices: ProductVertex[]): { states: number; edges: number } {
  for (const { name, breaches } of INVARIANTS) {
    const [nearest] = breaches(vertices).sort((a, b) => wayTo(a).length - wayTo(b).length);
    if (nearest) throw new Error(`It is not true that ${name}. ${trace(nearest)}`);
  }
  return { states: vertices.length, edges: vertices.reduce((sum, { edges }) => sum + edges.length, 0) };
}

function trace(vertex: ProductVertex): string {
  const { input, tree } = vertex.state;
  const lines = wayTo(vertex).map(
    ({ move, result }, index) => `\n  ${index + 1}. ${describeMove(move)} → ${describeTree(result.tree)}`,
  );
  const thrown = Object.values(tree).find(({ status }) => status === 'error');
  return `A shortest trace, from ${JSON.stringify(input)}:${lines.join('')}${thrown ? `\n${messageOf(thrown.error)}` : ''}`;
}
