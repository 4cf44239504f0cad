import { isDeepStrictEqual } from 'node:util';
import type { AnyActorLogic, AnyActorRef, AnyActorScope, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { type Clock, ReinsError } from '../../index.js';
import { type ActorSlot, type AddressOf, encode, Fixed, isStorable } from '../json.js';
import { chartKindOf } from '../marks.js';
import { fieldsOf, parentOf } from '../xstate-internals.js';
import { type Refitted, refit } from './refit.js';
import { StartCounts } from './start-counts.js';
import { declaredBy, logicKindOf, type StoredChild, type StoredMachine, statesIn } from './stored-machine.js';
import { Timers } from './timers.js';

/** What a workflow knows of an actor beside its snapshot. */
interface Entry {
  key: string;
  starts?: StartCounts;
  /** Its children, while it is being restored. */
  restoring?: Refitted['children'];
  /** The children without an id that its current transition has spawned. */
  unnamed?: AnyActorRef[];
  /** Its stored form at the last commit, and the snapshot that this is of. */
  last?: { snapshot: unknown; stored: Fixed };
  /** For one of our actors, its stored form at its last snapshot. */
  persisted?: unknown;
}

/** The actors of one workflow: the key and the timers of each, and their stored form. */
export class ActorTree {
  readonly timers: Timers;
  /** Why a restore has failed. XState would take the error of a child's for that child's own. */
  misfit?: unknown;
  readonly #clock: Clock;
  readonly #rootKey: string;
  readonly #entries = new WeakMap<AnyActorRef, Entry>();
  /** The timers of restored machines, until their targets exist. */
  readonly #unset: [AnyActorRef, Refitted['timers']][] = [];

  constructor(id: string, generation: number, clock: Required<Clock>) {
    this.#rootKey = escaped(id) + (generation > 0 ? `~${generation}` : '');
    this.#clock = clock;
    this.timers = new Timers(clock);
  }

  /** The workflow's id, then the id of each actor on the way down with how often that id had been started. */
  keyOf(actor: AnyActorRef): string {
    return this.#entryOf(actor).key;
  }

  /** Takes in an actor that is being made. */
  add(actor: AnyActorRef): void {
    const parent = parentOf(actor);
    this.#entries.set(actor, { key: parent ? this.#keyUnder(this.#entryOf(parent), actor) : this.#rootKey });
  }

  /** XState files every `spawnChild` without an id under one name, so all but the last would be neither stored nor stopped. */
  completed(self: AnyActorRef, snapshot: AnyMachineSnapshot): AnyMachineSnapshot {
    const unnamed = this.#entryOf(self).unnamed?.splice(0) ?? [];
    if (!('undefined' in snapshot.children)) return snapshot;
    const { undefined: _, ...named } = snapshot.children;
    return { ...snapshot, children: { ...named, ...Object.fromEntries(unnamed.map((child) => [child.id, child])) } };
  }

  /** Restores one machine, whose children XState then restores in turn. */
  restore(logic: AnyActorLogic, persisted: unknown, scope: AnyActorScope): AnyMachineSnapshot {
    const [machine, stored] = [logic as AnyStateMachine, persisted as StoredMachine];
    if (logicKindOf(logic) !== 'machine') return logic.restoreSnapshot?.(stored as never, scope);
    const entry = this.#entryOf(scope.self);
    try {
      const { status, value, context, output, error } = stored;
      // One that has ended has nothing left to run, so it needs none of its states.
      if (status !== 'active')
        return { ...machine.resolveState({ value: {}, context }), status, value, output, error } as AnyMachineSnapshot;
      const {
        timers,
        started,
        forgotten,
        declared: _,
        version: __,
        ...snapshot
      } = refit(machine, stored, scope.self, this.#clock.now());
      entry.starts = new StartCounts({ started, forgotten });
      entry.restoring = snapshot.children;
      this.#unset.push([scope.self, timers]);
      // XState would take data in the context that looks like its own form of an actor for one.
      return { ...machine.restoreSnapshot({ ...snapshot, context: {} } as never, scope), context };
    } catch (error) {
      this.misfit ??= error;
      throw error;
    } finally {
      entry.restoring = undefined;
    }
  }

  /** Ends a restore: puts the actors into the places that named them. */
  link(root: AnyActorRef, slots: ActorSlot[]): void {
    for (const { address, fill } of slots)
      fill(address.reduce<AnyActorRef | undefined>((actor, id) => actor?.getSnapshot().children?.[id], root));
  }

  /** Sets the timers that were restored. */
  resumeTimers(): void {
    for (const [source, timers] of this.#unset.splice(0)) {
      for (const timer of timers) {
        const target = 'target' in timer ? timer.target : source;
        if (target) this.timers.set(source, { ...timer, target });
      }
    }
  }

  /**
   * Whether an actor's new snapshot may differ in its stored form. Most of those of our own actors do not, such as for each
   * report of usage, and finding that out from the whole tree would copy the user's context each time.
   */
  mayHaveChanged(actor: AnyActorRef): boolean {
    const parent = parentOf(actor);
    if (parent && chartKindOf(fieldsOf(parent).logic)) return false;
    if (!chartKindOf(fieldsOf(actor).logic)) return true;
    const entry = this.#entryOf(actor);
    const before = entry.persisted;
    try {
      entry.persisted = actor.getPersistedSnapshot();
    } catch {
      // The commit fails in the same way, and says why.
      return true;
    }
    return !isDeepStrictEqual(before, entry.persisted);
  }

  /** The stored form of the whole tree, as JSON. Fails with `invalid_options` for what JSON cannot hold. */
  persist(root: AnyActorRef): StoredMachine {
    const addressOf: AddressOf = (actor) => {
      const parent = parentOf(actor);
      if (!parent) return actor === root ? [] : undefined;
      const above = addressOf(parent);
      return above && [...above, actor.id];
    };
    return encode(this.#machineOf(root, addressOf), addressOf) as StoredMachine;
  }

  #machineOf(actor: AnyActorRef, addressOf: AddressOf): StoredMachine {
    const snapshot: AnyMachineSnapshot = actor.getSnapshot();
    const { machine, status, value, context, output, error } = snapshot;
    const ended = {
      status,
      value,
      context,
      output,
      error: errorOf(error),
      children: {},
      timers: [],
      declared: [],
      started: {},
    };
    if (status !== 'active')
      return { ...ended, ...(status === 'error' && !isStorable(context, addressOf) && { context: {} }) };
    const { historyValue } = machine.getPersistedSnapshot({
      ...snapshot,
      context: {},
      children: {},
    }) as Partial<StoredMachine>;
    const children = Object.entries<AnyActorRef | undefined>(snapshot.children).flatMap(([id, child]) =>
      child ? [[id, this.#cached(child, addressOf)]] : [],
    );
    return {
      ...ended,
      version: machine.version,
      historyValue,
      children: Object.fromEntries(children),
      timers: this.timers.of(actor).map(({ target, ...timer }) => (target === actor ? timer : { ...timer, target })),
      declared: declaredBy(statesIn(machine, value)),
      ...this.#entryOf(actor).starts?.stored,
    };
  }

  /** Of many children, few have moved since the last commit. A machine of the user's may have moved beneath its snapshot. */
  #cached(actor: AnyActorRef, addressOf: AddressOf): Fixed {
    const [entry, snapshot] = [this.#entryOf(actor), actor.getSnapshot()];
    const isDeep = snapshot.status === 'active' && logicKindOf(fieldsOf(actor).logic) === 'machine';
    if (isDeep || !entry.last || entry.last.snapshot !== snapshot)
      entry.last = { snapshot, stored: new Fixed(this.#childOf(actor, addressOf)) };
    return entry.last.stored;
  }

  #childOf(actor: AnyActorRef, addressOf: AddressOf): StoredChild {
    const { logic, systemId, options } = fieldsOf(actor);
    const { src, id } = actor;
    if (typeof src !== 'string') {
      const message = `The actor "${id}" is spawned from inline logic, which a restart could not find. Name it in setup({ actors }).`;
      throw new ReinsError('invalid_options', message);
    }
    const [kind, { status }] = [logicKindOf(logic), actor.getSnapshot()];
    const isMachine = kind === 'machine' && 'machine' in actor.getSnapshot();
    const whole = isMachine ? this.#machineOf(actor, addressOf) : actor.getPersistedSnapshot();
    // The parent has had the result of a child that has ended.
    const snapshot = status === 'active' || isStorable(whole, addressOf) ? whole : { status };
    return { src, key: this.keyOf(actor), kind, systemId, syncSnapshot: options.syncSnapshot, snapshot };
  }

  #keyUnder(parent: Entry, actor: AnyActorRef): string {
    const fields = fieldsOf(actor);
    const known = parent.restoring?.[fields.id];
    if (known && 'key' in known) return known.key;
    if (known) fields.options.input = known.input;
    const isUnnamed = fields.options.id === undefined;
    const name = isUnnamed ? (typeof actor.src === 'string' ? actor.src : 'actor') : fields.id;
    parent.starts ??= new StartCounts();
    const count = parent.starts.next(name);
    if (isUnnamed) {
      // XState's own id counts from each start of the process, so it could be a restored sibling's.
      fields.id = `${name}:${count}`;
      parent.unnamed ??= [];
      parent.unnamed.push(actor);
    }
    return `${parent.key}:${escaped(name)}:${count}`;
  }

  #entryOf(actor: AnyActorRef): Entry {
    return this.#entries.get(actor) as Entry;
  }
}

/** Any value can be thrown, and a failure must be stored whatever it is. */
function errorOf(error: unknown): unknown {
  return isStorable(error) ? error : { message: error instanceof Error ? error.message : String(error) };
}

/** Text as one part of a key, which is also an id of a session. */
function escaped(text: string): string {
  return `${text}`.replace(/[%:~\p{Cc}\p{Cs}]/gu, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(2, '0')};`);
}
