import {
  type AnyActor,
  type AnyActorRef,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  createActor,
  type InspectionEvent,
  isMachineSnapshot,
  type Snapshot,
} from 'xstate';
import type { SessionInput } from '../charts/session-setup.js';
import { explore, type Vertex } from '../graph/explore.js';
import { describeEvent, describeState, offeredEvents, resultOf } from '../graph/steps.js';
import { cause, isOpenStub, stubLeaves } from '../graph/stubs.js';
import { type Effect, emptyLedger, type Ledger, type Move } from './ledger.js';
import { atOnce, lifecycleModels, type MachineModel } from './models.js';
import { record } from './record.js';
import { isPossible, isWithinBounds } from './world.js';

/** The running machines of a session by address, such as `session/turn/request.a/answer`. */
export type Tree = Record<string, AnyMachineSnapshot>;

/** One state of all of a session's machines together. */
export interface ProductState {
  input: SessionInput;
  tree: Tree;
  ledger: Ledger;
  /** What the machines did in the move that led here. It is no part of the state's identity. */
  effects: Effect[];
  saved: Snapshot<unknown>;
  key: string;
}

/** A state of the product, with its edges. */
export type ProductVertex = Vertex<ProductState, Move>;

/** Which product to explore. */
export interface ProductOptions {
  /** Default: `sessionMachine`. Its children are those that it was provided with. */
  machine?: AnyStateMachine;
  /** Default: a session that degrades, one that stops and has every timeout set, a leased one and a borrowed one. */
  inputs?: readonly SessionInput[];
  /** Leaves out a move in a state. */
  allow?(move: Move, state: ProductState): boolean;
  /** Ends the search at the first state for which it holds. */
  until?(state: ProductState): boolean;
}

const MODELS: Record<string, MachineModel> = {
  ...lifecycleModels,
  turn: { ...lifecycleModels.turn, allow: atOnce(2) },
};

/** Timeouts are moves here, so no timer ever has to fire. */
const STILL_CLOCK = { setTimeout: (): void => {}, clearTimeout: (): void => {} };

/** How the product moves. Each move is made on real actors, restored from the state before it, so the order of their messages is XState's own. */
export interface ProductSpace {
  startFrom(input: SessionInput): ProductState;
  movesFrom(state: ProductState): Move[];
  apply(state: ProductState, move: Move): ProductState;
}

/** The product of a session's machine and its children. Nothing follows a broken promise. */
export function productOf(machine: AnyStateMachine = lifecycleModels.session.machine): ProductSpace {
  const logic = stubLeaves(machine);
  return {
    startFrom: (input) => act(logic, { input, ledger: emptyLedger(input) }),
    movesFrom: (state) =>
      state.ledger.fault
        ? []
        : movesIn(state.tree).filter((move) => isPossible(move, state) && isWithinBounds(move, state)),
    apply: (state, move) => act(logic, state, move),
  };
}

/** Every state that a session's machines can reach together, nearest first for each input. */
export function exploreLifecycle(options: ProductOptions = {}): ProductVertex[] {
  const { machine, inputs = lifecycleModels.session.inputs, allow, until } = options;
  const { startFrom, movesFrom, apply } = productOf(machine);
  let isOver = false;
  return inputs.flatMap((input) =>
    explore<ProductState, Move>({
      start: startFrom(input),
      keyOf: ({ key }) => key,
      movesFrom: (state) => {
        isOver ||= until?.(state) === true;
        return isOver ? [] : movesFrom(state).filter((move) => allow?.(move, state) ?? true);
      },
      apply,
      limit: 200_000,
    }),
  );
}

/** The running machines under a session's actor, by address. */
export function actorsUnder(actor: AnyActorRef, address = 'session'): [address: string, actor: AnyActorRef][] {
  const children = Object.entries<AnyActorRef>(actor.getSnapshot().children).filter(([, child]) => {
    const snapshot = child.getSnapshot();
    return isMachineSnapshot(snapshot) && snapshot.status !== 'done';
  });
  return [[address, actor], ...children.flatMap(([id, child]) => actorsUnder(child, `${address}/${id}`))];
}

/** A move in words. */
export function describeMove({ address, event }: Move): string {
  return `${address.split('/').at(-1)}: ${describeEvent(event)}`;
}

/** A tree's states in words. */
export function describeTree(tree: Tree): string {
  const states = Object.entries(tree).map(([address, state]) => `${address.split('/').at(-1)} ${describeState(state)}`);
  return states.join(', ');
}

function movesIn(tree: Tree): Move[] {
  return Object.entries(tree).flatMap(([address, snapshot]) => {
    const model = MODELS[snapshot.machine.id] as MachineModel;
    const fromOutside = (event: AnyEventObject): boolean => {
      const child = resultOf(event)?.id;
      return child === undefined ? !model.fromParent?.includes(event.type) : isOpenStub(snapshot.children[child]);
    };
    return offeredEvents(snapshot, model)
      .filter((event) => fromOutside(event) && snapshot.can(event))
      .map((event) => ({ address, event }));
  });
}

type Origin = Pick<ProductState, 'input' | 'ledger'> & Partial<ProductState>;

function act(logic: AnyStateMachine, { input, ledger: before, saved: snapshot }: Origin, move?: Move): ProductState {
  const effects: Effect[] = [];
  const inspect = (event: InspectionEvent): void => {
    const { id: actor, options } = event.actorRef as AnyActor;
    if (event.type === '@xstate.actor') effects.push({ actor, type: 'start', params: options.input });
    if (event.type === '@xstate.action' && !event.action.type.startsWith('xstate.'))
      effects.push({ actor, ...event.action });
    if (event.type === '@xstate.snapshot' && event.snapshot.status === 'done' && isMachineSnapshot(event.snapshot))
      effects.push({ actor, type: 'done', params: { state: event.snapshot.value, output: event.snapshot.output } });
  };
  const root = createActor(logic, { id: 'session', input, snapshot, clock: STILL_CLOCK });
  root.subscribe({ error: () => {} });
  root.start();
  root.system.inspect(inspect);
  if (move) cause(new Map(actorsUnder(root)).get(move.address) as AnyActorRef, move.event);

  const tree: Tree = Object.fromEntries(actorsUnder(root).map(([address, actor]) => [address, actor.getSnapshot()]));
  const ledger = move ? record(before, input, move, effects, tree) : before;
  const saved = root.getPersistedSnapshot();
  return { input, tree, ledger, effects, saved, key: JSON.stringify([saved, ledger]) };
}
