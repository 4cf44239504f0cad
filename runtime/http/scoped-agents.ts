import type { Serializer } from '../core/async/serializer.js';
import {
  type AgentChanges,
  type AgentInfo,
  type DeclaredAgent,
  type KindInfo,
  ReinsError,
  type Runtime,
  type SessionInfo,
} from '../index.js';
import { absent, HttpError } from './errors.js';
import type { Grant } from './guards.js';
import type { Settings } from './options.js';
import { OwnNames } from './own-names.js';
import type { AgentBody } from './schemas.js';

/** An agent on offer, and its name in the runtime. */
interface Offer {
  key: string;
  agent: AgentBody;
}

type Changes = Pick<AgentChanges, 'auth' | 'model'>;

/** The agents as one caller sees them: those that have no owner, and its own. */
export class ScopedAgents {
  readonly #runtime: Runtime;
  readonly #settings: Settings;
  readonly #grant: Grant;
  readonly #serializer: Serializer;
  readonly #names: OwnNames;

  constructor(runtime: Runtime, settings: Settings, grant: Grant, serializer: Serializer) {
    this.#runtime = runtime;
    this.#settings = settings;
    this.#grant = grant;
    this.#serializer = serializer;
    this.#names = new OwnNames(grant);
  }

  kinds(): KindInfo[] {
    return this.#runtime.agents.kinds();
  }

  /** In the operator's list, a name that a declared agent has means that agent, and not the bare kind behind it. */
  isKindOffered(kind: string): boolean {
    if (!this.#settings.agents) return true;
    return this.#isOffered(kind) && !this.#runtime.agents.declared().some(({ name }) => name === kind);
  }

  async list(): Promise<AgentBody[]> {
    return (await this.#offers()).map(({ agent }) => agent);
  }

  /** The caller's name for an agent of the runtime. */
  nameOf(key: string): string {
    return this.#names.nameOf(key);
  }

  /** The runtime's name for an agent of the caller's, which may have been removed. */
  async keyOf(name: string): Promise<string> {
    return (await this.#offers()).find(({ agent }) => agent.name === name)?.key ?? this.#names.keyOf(name);
  }

  /** Fails with `unknown_agent`. The runtime's own error would name everyone's agents. */
  async resolve(name: string): Promise<Offer> {
    const offers = await this.#offers();
    const offer = offers.find(({ agent }) => agent.name === name);
    if (offer) return offer;
    const names = offers.map(({ agent }) => agent.name).join(', ');
    throw new ReinsError('unknown_agent', `There is no agent "${name}". Use one of: ${names}.`);
  }

  /** Refuses a session whose agent the operator's list leaves out. One whose stored agent has been removed goes on. */
  async checkOffered({ agent: key, onStoredAgent }: SessionInfo): Promise<void> {
    if (!this.#settings.agents || (await this.#offers()).some((offer) => offer.key === key)) return;
    if (onStoredAgent && !(await this.#runtime.agents.list()).some(({ name }) => name === key)) return;
    throw new HttpError('forbidden', `The agent "${this.nameOf(key)}" is not on offer. Start a session with another.`);
  }

  /** It never replaces an agent, which would drop the defaults that only the operator can set. */
  async add(name: string, kind: string, changes: Changes): Promise<AgentBody> {
    this.#checkGrant();
    if (!this.isKindOffered(kind))
      throw new HttpError('forbidden', `The kind "${kind}" is not on offer. Choose another.`);
    const key = this.#names.keyOf(name);
    return this.#serializer.inOrder(JSON.stringify(['agent', key]), async () => {
      if ((await this.list()).some((agent) => agent.name === name)) {
        throw new ReinsError('conflict', `There is an agent "${name}" already. Choose another name.`);
      }
      const { owner } = this.#grant;
      return this.#offer(await this.#runtime.agents.save({ name: key, kind, owner, ...changes }), 'stored').agent;
    });
  }

  async update(name: string, changes: Changes): Promise<AgentBody> {
    return this.#offer(await this.#runtime.agents.update(await this.#editable(name), changes), 'stored').agent;
  }

  async remove(name: string): Promise<void> {
    await this.#runtime.agents.remove(await this.#editable(name));
  }

  async #editable(name: string): Promise<string> {
    this.#checkGrant();
    const offer = (await this.#offers()).find(({ agent }) => agent.name === name);
    if (!offer) throw absent('agent', name);
    if (offer.agent.editable) return offer.key;
    throw new HttpError('forbidden', `The agent "${name}" is the operator's. Add one of your own instead.`);
  }

  #isOffered(name: string): boolean {
    return this.#settings.agents?.includes(name) ?? true;
  }

  #checkGrant(): void {
    if (this.#grant.manageAgents) return;
    throw new HttpError('forbidden', 'You may not manage agents on this server. Ask its operator for that grant.');
  }

  async #offers(): Promise<Offer[]> {
    const { agents } = this.#runtime;
    const { owner } = this.#grant;
    const isVisible = (agent: DeclaredAgent): boolean => owner === undefined || (agent.owner ?? owner) === owner;
    const declared = agents.declared();
    const kinds = agents.kinds().map(({ kind }) => ({ name: kind, kind }));
    const bare = kinds.filter(({ name }) => !declared.some((agent) => agent.name === name));
    // As in the runtime, a kind or a declared agent hides a stored one of its name.
    const stored = (await agents.list()).filter(({ name }) => !declared.concat(kinds).some((one) => one.name === name));
    return [
      ...stored.filter(isVisible).map((agent) => this.#offer(agent, 'stored')),
      ...declared
        .filter((agent) => isVisible(agent) && this.#isOffered(agent.name))
        .map((agent) => this.#offer(agent, 'declared')),
      ...bare.filter(({ name }) => this.#isOffered(name)).map((agent) => this.#offer(agent, 'kind')),
    ];
  }

  #offer(info: DeclaredAgent & Pick<AgentInfo, 'authType'>, source: AgentBody['source']): Offer {
    const { name: key, kind, cwd, model, permissions, authType } = info;
    const { owner, manageAgents } = this.#grant;
    const editable = source === 'stored' && manageAgents && (owner === undefined || info.owner === owner);
    return { key, agent: { name: this.nameOf(key), kind, source, editable, cwd, model, permissions, authType } };
  }
}
