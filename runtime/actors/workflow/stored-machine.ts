import {
  type AnyActorLogic,
  type AnyActorRef,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyStateNode,
  StateMachine,
  type StateValue,
} from 'xstate';
import { type ChartKind, chartKindOf } from '../marks.js';

/** A machine of a workflow as the store has it. This shape is part of the store's format. */
export interface StoredMachine {
  status: AnyMachineSnapshot['status'];
  value: StateValue;
  // biome-ignore lint/suspicious/noExplicitAny: it is the context of an earlier version of the user's machine.
  context: any;
  output?: unknown;
  error?: unknown;
  /** The `version` of the machine that stored it. */
  version?: string;
  historyValue?: unknown;
  /** Its invoked and spawned actors, by id. */
  children: Record<string, StoredChild>;
  timers: StoredTimer[];
  /** The ids of the invokes and the event types of the `after`s that its active states had. Any other is new, and starts. */
  declared: string[];
  /** How many actors it has started under each id that it has used lately. */
  started: Record<string, number>;
  /** The highest count of any other id. */
  forgotten?: number;
}

/** An actor below a stored machine. */
export interface StoredChild {
  src: string;
  key: string;
  kind: LogicKind;
  systemId?: string;
  syncSnapshot?: boolean;
  snapshot: unknown;
}

/** A delayed event that has not fired. It has a `target` unless it goes to the machine that set it. */
export interface StoredTimer {
  id: string;
  target?: AnyActorRef;
  event: AnyEventObject;
  setAt: number;
  dueAt: number;
}

/** The kinds of logic whose snapshots do not fit one another. */
export type LogicKind = ChartKind | 'machine' | 'other';

/** See `LogicKind`. */
export function logicKindOf(logic: AnyActorLogic): LogicKind {
  return chartKindOf(logic) ?? (logic instanceof StateMachine ? 'machine' : 'other');
}

/** The states that a value names, their ancestors first. `onMissing` gets the path of one that the machine lacks. */
export function statesIn(
  machine: AnyStateMachine,
  value: StateValue,
  onMissing?: (path: string) => void,
): AnyStateNode[] {
  const below = (node: AnyStateNode, inner: StateValue = {}): AnyStateNode[] => [
    node,
    ...Object.entries(typeof inner === 'string' ? { [inner]: {} } : inner).flatMap(([key, next]) => {
      if (Object.hasOwn(node.states, key)) return below(node.states[key] as AnyStateNode, next);
      onMissing?.([...node.path, key].join('.'));
      return [];
    }),
  ];
  return below(machine.root, value);
}

/** See `StoredMachine.declared`. */
export function declaredBy(states: AnyStateNode[]): string[] {
  return states.flatMap(({ invoke, after }) => [
    ...invoke.map(({ id }) => id),
    ...after.map(({ eventType }) => eventType),
  ]);
}
