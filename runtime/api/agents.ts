import { randomUUID } from 'node:crypto';
import { resolve, sep } from 'node:path';
import { localFiles } from '../../adapters/executors/local-files.js';
import type { Adapter, Capabilities, CredentialRoute } from '../../machines/contract/index.js';
import { capabilitiesOf, ReinsError } from '../../machines/contract/index.js';
import type { AgentRecord } from '../../store/store.js';
import type { NativeOf } from '../core/options/native-options.js';
import { defined, identifier, parse } from '../core/options/parse.js';
import { absoluteOptions, defaultAuth, refuseOptions, resolveConfig } from '../core/options/session-config.js';
import { type AgentOptions, agentOptions } from '../core/options/session-options.js';
import { packOptions } from '../core/options/stored-options.js';
import { isRemote } from '../core/options/workspace-options.js';
import type { Services } from '../core/session/services.js';
import { noteHome } from '../core/workspaces/noted-homes.js';
import { discardRemoteHomeOfAgent } from '../core/workspaces/remote-homes.js';

/** The defaults that can be stored. In `update`, one that is `undefined` is removed. */
export type AgentChanges = Omit<AgentOptions, 'onRequest'>;

/** An agent to store: its name, its kind, and any of {@link AgentOptions} but `onRequest` as defaults. */
export interface NewAgent<Kind extends string = string>
  extends Omit<AgentOptions<NativeOf<Kind>['session'], NativeOf<Kind>['model']>, 'onRequest'> {
  /** The name that sessions give as their `agent`. */
  name: string;
  /** The kind of agent, such as `claude`. */
  kind: Kind;
}

type AuthType = 'subscription' | 'inherit' | CredentialRoute['auth'];

/** What a listing shows of a stored agent. It has no credential, and none of the defaults that may hold one. */
export interface AgentInfo extends Omit<NewAgent, 'auth' | 'env' | 'mcpServers' | 'providerOptions' | 'seed'> {
  /** The sort of credential that it has. Absent: the kind's default. */
  authType?: AuthType;
  /** Its own home folder, which holds its login and conversations. */
  home: string;
  createdAt: number;
  updatedAt: number;
}

/** What a listing shows of an agent that is declared in code. */
export type DeclaredAgent = Pick<NewAgent, 'name' | 'kind' | 'cwd' | 'model' | 'permissions' | 'owner'>;

/** What an adapter says of itself. */
export interface KindInfo extends Pick<Adapter, 'kind' | 'program' | 'home'> {
  label: string;
  credentials: CredentialRoute[];
  defaultAuth: AuthType;
  capabilities: Capabilities;
}

const changes = agentOptions.omit({ onRequest: true });
const newAgent = changes.extend({ name: identifier, kind: identifier });

/** The agents that are kept in a runtime's store. */
export class Agents {
  readonly #services: () => Services;

  /** `services` throws once the runtime is closed. */
  constructor(services: () => Services) {
    this.#services = services;
  }

  /** The kinds that this runtime can run, as for a picker. */
  kinds(): KindInfo[] {
    return this.#services().registry.adapters.map((adapter) => {
      const { kind, program, home, credentials = [] } = adapter;
      const capabilities = capabilitiesOf(adapter);
      const own = { label: program?.label ?? kind, defaultAuth: defaultAuth(capabilities) as AuthType };
      return structuredClone(defined({ kind, ...own, program, credentials: [...credentials], home, capabilities }));
    });
  }

  /** Lists the agents that the runtime's `agents` option declares. */
  declared(): DeclaredAgent[] {
    return this.#services().registry.declared.map(([name, agent]) => {
      const { cwd, model, permissions, owner } = agent.defaults();
      return defined({ name, kind: agent.kind, cwd, model, permissions, owner });
    });
  }

  /** Lists the stored agents by name, without the defaults that are encrypted. So it needs no seal key. */
  async list(): Promise<AgentInfo[]> {
    return (await this.#services().store.agents()).map(infoOf);
  }

  /**
   * Checks an agent's defaults as a session would, and stores them. `cwd` and `env.HOME` are checked when a session
   * starts. Saving the same name and kind again replaces the defaults and keeps the home. The name of a kind or of a
   * declared agent fails with `conflict`.
   *
   * @example
   * ```ts
   * await runtime.agents.save({ name: 'work', kind: 'claude', permissions: 'allow-edits' });
   * ```
   */
  async save<Kind extends string>(agent: NewAgent<Kind>): Promise<AgentInfo> {
    const { name, kind, ...defaults } = parse(newAgent, agent, 'agent');
    if (this.#services().registry.agent(name)) {
      throw new ReinsError('conflict', `"${name}" is the name of a kind or of a declared agent. Choose another.`);
    }
    return this.#write(name, async (before) => {
      if (!before || before.kind === kind) return { kind, defaults };
      throw new ReinsError('conflict', `Agent "${name}" exists with the kind "${before.kind}". Remove it first.`);
    });
  }

  /**
   * Replaces the defaults that it names, and removes those that are `undefined`. The agent's sessions get a new
   * credential and `env` with their next prompt, and keep all else.
   */
  async update(name: string, given: AgentChanges): Promise<AgentInfo> {
    const parsed = parse(changes, given, 'agent');
    return this.#write(parse(identifier, name, 'agent name'), async (before) => {
      if (!before) throw noSuchAgent(name);
      return { kind: before.kind, defaults: { ...(await this.#services().directory.open(before)), ...parsed } };
    });
  }

  /**
   * Removes a stored agent. Its sessions go on with the credential that they last had. Its home stays while one of them
   * has it or borrows its login.
   */
  async remove(name: string): Promise<void> {
    const services = this.#services();
    const [record] = await services.store.agents({ name: parse(identifier, name, 'agent name') });
    if (!record || !(await services.store.removeAgent(name))) throw noSuchAgent(name);
    await discardRemoteHomeOfAgent(record, services);
  }

  async #write(
    name: string,
    decide: (before?: AgentRecord) => Promise<{ kind: string; defaults: AgentChanges }>,
  ): Promise<AgentInfo> {
    const { store, registry, directory, sealer, homes, clock } = this.#services();
    // Each round that does not return has lost to another writer.
    for (;;) {
      const all = await store.agents();
      const before = all.find((record) => record.name === name);
      const { kind, defaults } = await decide(before);
      refuseOptions(registry.adapter(kind), defaults);
      // Whether the folder is there matters only when a session starts, which may name another.
      const cwd = (isRemote(defaults.executor) && defaults.cwd) || sep;
      await resolveConfig(registry.adapter(kind), { ...defined(defaults), cwd, agent: name }, registry);
      // Sealing with a wrong key would replace a credential, or leave a store that no one key opens.
      const sealed = [before, ...all].find((record) => record?.options.sealed);
      if (sealed) await directory.open(sealed);

      const id = before?.id ?? randomUUID();
      const options = await packOptions(id, await asStored(defined(defaults)), sealer);
      const { auth } = defaults;
      options.plain.authType = typeof auth === 'object' ? Object.keys(auth)[0] : auth;
      const updatedAt = Math.max(clock.now(), (before?.updatedAt ?? -1) + 1);
      const home = before?.home ?? (await homes.pathOf(`agent-${id}`));
      const record = { id, name, kind, home, options, createdAt: before?.createdAt ?? updatedAt, updatedAt };
      if (!(await store.saveAgent(record, before?.updatedAt))) continue;
      await noteHome(home, { homes, store });
      await localFiles.makeFolder(home);
      homes.keepOutOfGit();
      return infoOf(record);
    }
  }
}

/** Paths are made absolute, so that they mean the same to every host. */
async function asStored(defaults: AgentChanges): Promise<AgentChanges> {
  const given = resolve(defaults.cwd ?? '.');
  const cwd = isRemote(defaults.executor) ? given : await localFiles.realPath(given).catch(() => given);
  const all = { ...(await absoluteOptions({ ...defaults, cwd: sep })), cwd };
  const absolute = Object.entries(all).filter(([name]) => name in defaults);
  return { ...defaults, ...Object.fromEntries(absolute) };
}

function infoOf({ name, kind, home, options, createdAt, updatedAt }: AgentRecord): AgentInfo {
  const { auth: _, ...plain } = options.plain;
  return defined({ name, kind, ...plain, home, createdAt, updatedAt });
}

function noSuchAgent(name: string): ReinsError {
  return new ReinsError('not_found', `There is no stored agent "${name}".`);
}
