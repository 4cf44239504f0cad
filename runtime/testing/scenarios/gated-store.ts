import { ReinsError, type Store } from '../../index.js';
import { Gates } from './gates.js';

/** The calls that a machine's step waits for. */
export type StoreCall = 'create' | 'append' | 'release';

/** A real store whose calls wait while `isHeld` says so. */
export class GatedStore {
  readonly store: Store;
  readonly #gates = new Gates();
  readonly #failing = new Map<StoreCall, Error>();
  readonly #term = new AbortController();
  #calls = 0;

  constructor(real: Store, isHeld: (call: StoreCall) => boolean, leased: boolean, budgets: Store['budgets']) {
    const { signal } = this.#term;
    const lease = { leaseMs: 0, holdMs: 0, term: () => ({ signal, isOver: () => signal.aborted }) };
    const gated =
      <Args extends unknown[], Result>(call: StoreCall, method: (...args: Args) => Promise<Result>) =>
      async (...args: Args): Promise<Result> => {
        while (!this.#failing.has(call) && isHeld(call)) await this.#gates.wait(`${this.#calls++}`);
        const error = this.#failing.get(call);
        if (this.#failing.delete(call)) throw error;
        return method.apply(real, args);
      };
    const own = {
      budgets,
      create: gated('create', real.create),
      append: gated('append', real.append),
      release: gated('release', real.release),
      ...(leased && { lease, retention: 'disk' }),
    };
    this.store = new Proxy(real, {
      get(_, name: keyof Store) {
        const member = own[name as StoreCall] ?? real[name];
        return typeof member === 'function' ? member.bind(real) : member;
      },
    });
  }

  /** Lets the lease of a `leased` store run out. */
  endLease(): void {
    this.#term.abort();
  }

  /** Has the waiting calls ask again whether they are held. */
  wake(): void {
    this.#gates.openAll();
  }

  /** Fails the waiting or the next such call. */
  fail(call: StoreCall, error: Error = new ReinsError('store', 'The scripted store failed.')): void {
    this.#failing.set(call, error);
    this.wake();
  }
}
