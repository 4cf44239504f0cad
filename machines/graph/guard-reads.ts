import type { AnyStateMachine } from 'xstate';
import { stateNodes, transitionsOf } from './declared.js';
import { aroundGuard } from './xstate-internals.js';

/** The keys that lead to a part of context. A last `null` stands for the list of that part's keys. */
type KeyPath = (string | null)[];

/** Learns which parts of its context a machine's guards read. The rest, such as texts, cannot change its course. */
export class GuardReads {
  readonly #paths = new Map<string, KeyPath>();

  /** It changes the machine's guards, so give it a copy. */
  constructor(machine: AnyStateMachine) {
    for (const transition of stateNodes(machine).flatMap(transitionsOf)) {
      aroundGuard(transition, (passes, context) => {
        // A proxy equals nothing, so only the second verdict counts.
        try {
          passes(this.#spy(context, []));
        } catch {}
        return passes(context);
      });
    }
  }

  get size(): number {
    return this.#paths.size;
  }

  /** A view of the parts that have been read so far. */
  view(): (context: unknown) => unknown {
    const paths = [...this.#paths];
    return (context) => Object.fromEntries(paths.map(([name, path]) => [name, partOf(context, path)]));
  }

  #spy(value: unknown, path: KeyPath): unknown {
    if (!isOpen(value)) return value;
    const note = (key: string | symbol | null): KeyPath => {
      const next = [...path, typeof key === 'symbol' ? key.toString() : key];
      this.#paths.set(next.map((part) => part ?? '*').join('.'), next);
      return next;
    };
    // The proxy of a frozen object would have to give its very fields.
    const copy = Array.isArray(value) ? [...value] : Object.assign(Object.create(Object.getPrototypeOf(value)), value);
    return new Proxy(copy, {
      get: (_, key) => this.#spy(Reflect.get(value, key), note(key)),
      has: (_, key) => note(key) && key in value,
      ownKeys: (target) => note(null) && Reflect.ownKeys(target),
    });
  }
}

function partOf(value: unknown, [key, ...rest]: KeyPath): unknown {
  if (!isOpen(value)) return key === undefined ? value : undefined;
  if (key === undefined) return 'object';
  return key === null ? Object.keys(value) : partOf(Reflect.get(value, key), rest);
}

/** Whether reads inside a value are told apart. Any other, such as a `Set` or an actor, counts as a whole. */
function isOpen(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  return Array.isArray(value) || value instanceof Error || Object.getPrototypeOf(value) === Object.prototype;
}
