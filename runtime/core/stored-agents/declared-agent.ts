import { identifier, parse } from '../options/parse.js';
import { type AgentOptions, agentOptions } from '../options/session-options.js';

/** A kind of agent with default options. The options are private, so printing an agent shows no secret. */
export class Agent {
  /** The kind of agent, such as `claude`. */
  readonly kind: string;
  readonly #defaults: AgentOptions;

  constructor(kind: string, defaults: AgentOptions<object, string>) {
    this.kind = parse(identifier, kind, 'kind of agent');
    this.#defaults = parse(agentOptions, defaults, `options for "${kind}"`);
  }

  /** The options that its sessions start from. */
  defaults(): AgentOptions {
    return this.#defaults;
  }
}

/**
 * Declares an agent of any registered kind, for the `agents` option of `createRuntime`.
 *
 * @example
 * ```ts
 * import { agent, createRuntime } from 'agent-reins';
 *
 * const runtime = await createRuntime({ agents: { reviewer: agent('codex', { permissions: 'read-only' }) } });
 * ```
 */
export function agent(kind: string, defaults: AgentOptions = {}): Agent {
  return new Agent(kind, defaults);
}
