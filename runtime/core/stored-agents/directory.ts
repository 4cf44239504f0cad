import { type Adapter, ReinsError } from '../../../machines/contract/index.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { AgentRecord, Store } from '../../../store/store.js';
import { type KeptOptions, unpackOptions } from '../options/stored-options.js';
import type { Registry } from './registry.js';

/** What an agent's name stands for. */
interface FoundAgent {
  adapter: Adapter;
  defaults: Partial<KeptOptions>;
}

/** Finds agents: those that are declared and the kinds first, and then the stored ones. */
export class AgentDirectory {
  readonly #registry: Registry;
  readonly #store: Store;
  readonly #sealer: Sealer;

  constructor(registry: Registry, store: Store, sealer: Sealer) {
    this.#registry = registry;
    this.#store = store;
    this.#sealer = sealer;
  }

  async find(name: string): Promise<FoundAgent | undefined> {
    const declared = this.#registry.agent(name);
    const [record] = declared ? [] : await this.#store.agents({ name });
    if (!record) return declared;
    const storedAgent = { id: record.id, home: record.home, lendsAuth: true };
    return { adapter: this.#registry.adapter(record.kind), defaults: { ...(await this.open(record)), storedAgent } };
  }

  /** Fails with `unknown_agent`. */
  async resolve(name: string): Promise<FoundAgent> {
    const found = await this.find(name);
    if (found) return found;
    throw unknownAgent(name, await this.#names());
  }

  /** Refuses an unknown name. It needs no seal key. */
  async checkNames(names: readonly string[]): Promise<void> {
    const known = names.length > 0 ? await this.#names() : [];
    const unknown = names.find((name) => !known.includes(name));
    if (unknown !== undefined) throw unknownAgent(unknown, known);
  }

  /** The defaults of a stored agent, unless it has been removed. */
  async byId(id: string): Promise<FoundAgent['defaults'] | undefined> {
    const [record] = await this.#store.agents({ id });
    return record && this.open(record);
  }

  /** A stored agent's defaults, secrets included. Fails with `seal_key`. */
  async open({ id, name, options }: AgentRecord): Promise<FoundAgent['defaults']> {
    const { authType: _, ...plain } = options.plain;
    return unpackOptions(id, { ...options, plain }, this.#sealer, name);
  }

  async #names(): Promise<string[]> {
    return [...this.#registry.names, ...(await this.#store.agents()).map(({ name }) => name)];
  }
}

function unknownAgent(name: string, known: string[]): ReinsError {
  return new ReinsError('unknown_agent', `There is no agent "${name}". Use one of: ${known.join(', ')}.`);
}
