import { ReinsError } from '../../../machines/contract/index.js';
import type { BudgetStore, StoredBudget } from '../../../store/budget-store.js';
import { Poller } from '../async/poller.js';
import type { Account } from './account.js';
import type { Prices } from './prices.js';

/** A turn that has budgets with an id. */
export interface Watcher {
  readonly shared: readonly Account[];
  /** One of those may have changed. */
  notice(): void;
}

/** Keeps a runtime's running turns up to date with the budgets that they share, with each other and with other processes. */
export class SharedBudgets {
  readonly prices: Prices;
  /** Absent with `store: false`. */
  readonly store?: BudgetStore;
  readonly #watchers = new Set<Watcher>();
  readonly #poller = new Poller(() => this.#read());

  constructor(store: BudgetStore | undefined, prices: Prices) {
    this.store = store;
    this.prices = prices;
  }

  /** The store, for what cannot do without one. */
  requireStore(): BudgetStore {
    if (this.store) return this.store;
    throw new ReinsError('unsupported', `Totals and budgets with an "id" need a store. ':memory:' will do.`);
  }

  watch(watcher: Watcher): void {
    this.#poller.isRunning = this.#watchers.add(watcher).size > 0;
  }

  unwatch(watcher: Watcher): void {
    if (this.#watchers.delete(watcher)) this.#poller.isRunning = this.#watchers.size > 0;
  }

  /** Counts a step of one turn for all the others here, ahead of its commit. */
  add(spender: Watcher, used: StoredBudget['spent']): void {
    const ids = new Set(spender.shared.map(({ naming }) => naming.name));
    for (const watcher of this.#watchers) {
      // Work of one session has the same accounts, and the spender has added to those.
      const accounts = watcher.shared.filter((one) => ids.has(one.naming.name) && !spender.shared.includes(one));
      for (const account of accounts) account.add(used);
      if (accounts.length > 0) watcher.notice();
    }
  }

  /** Resolves once every watcher knows what the store had at this call, or the read has failed. */
  refresh(): Promise<void> {
    return this.#poller.now();
  }

  async #read(): Promise<void> {
    const ids = new Set([...this.#watchers].flatMap(({ shared }) => shared.map(({ naming }) => naming.name)));
    const stored = new Map((await this.requireStore().list({ ids: [...ids] })).map((row) => [row.name, row]));
    for (const watcher of this.#watchers) {
      for (const account of watcher.shared) {
        const row = stored.get(account.naming.name);
        if (row) account.merge(row);
      }
      watcher.notice();
    }
  }
}
