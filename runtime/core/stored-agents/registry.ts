import { type Adapter, ReinsError } from '../../../machines/contract/index.js';
import type { AgentOptions } from '../options/session-options.js';
import type { HostTool } from '../tools/tool.js';
import type { Agent } from './declared-agent.js';

/** The adapters, agents and host tools of one runtime, by name. An unknown name is an error, never a fallback. */
export class Registry {
  readonly #adapters = new Map<string, Adapter>();
  readonly #agents: ReadonlyMap<string, Agent>;
  readonly #tools: ReadonlyMap<string, HostTool>;
  /** The names of every kind's settings files and folders: one agent must not reconfigure another either. */
  readonly settingsNames: readonly string[];

  constructor(adapters: readonly Adapter[], agents: Record<string, Agent>, tools: readonly HostTool[]) {
    this.#tools = new Map(tools.map((tool) => [tool.definition.name, tool]));
    for (const adapter of adapters) {
      if (this.#adapters.has(adapter.kind)) {
        throw new ReinsError('invalid_options', `Two adapters have the kind "${adapter.kind}". Give each its own.`);
      }
      this.#adapters.set(adapter.kind, adapter);
    }
    this.#agents = new Map(Object.entries(agents));
    for (const { kind } of this.#agents.values()) this.adapter(kind);
    this.settingsNames = adapters.flatMap((adapter) => adapter.settingsNames ?? []);
  }

  /** The adapter of a kind. */
  adapter(kind: string): Adapter {
    const adapter = this.#adapters.get(kind);
    if (adapter) return adapter;
    throw new ReinsError(
      'unknown_agent',
      `There is no adapter for the kind "${kind}". Pass one in "adapters", or use one of: ${listOf(this.#adapters.keys())}.`,
    );
  }

  /** Every adapter, in the order of registration. */
  get adapters(): Adapter[] {
    return [...this.#adapters.values()];
  }

  get declared(): [name: string, agent: Agent][] {
    return [...this.#agents];
  }

  /** The names of the declared agents and of the kinds. */
  get names(): string[] {
    return [...new Set([...this.#agents.keys(), ...this.#adapters.keys()])];
  }

  /** A declared agent, or a kind as an agent with no defaults. */
  agent(name: string): { adapter: Adapter; defaults: AgentOptions } | undefined {
    const declared = this.#agents.get(name);
    const adapter = this.#adapters.get(declared?.kind ?? name);
    return adapter && { adapter, defaults: declared?.defaults() ?? {} };
  }

  /** The host tools of these names. */
  tools(names: readonly string[] = []): Map<string, HostTool> {
    const unknown = names.find((name) => !this.#tools.has(name));
    if (unknown === undefined) return new Map(names.map((name) => [name, this.#tools.get(name) as HostTool]));
    throw new ReinsError(
      'invalid_options',
      `There is no host tool "${unknown}". Declare it in the "tools" of createRuntime, which has: ${listOf(this.#tools.keys()) || 'none'}.`,
    );
  }
}

function listOf(names: Iterable<string>): string {
  return [...names].join(', ');
}
