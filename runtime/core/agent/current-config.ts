import { type AgentEventData, messageOf, type PermissionMode } from '../../../machines/contract/index.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { Claim, StoredOptions } from '../../../store/store.js';
import { refuseUnlisted } from '../checkpoints/refuse-unlisted.js';
import { refuseOptions, resolveConfig, type SessionConfig } from '../options/session-config.js';
import type { SessionOverrides } from '../options/session-options.js';
import { packOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { credentialKept, overriding, refreshCredential } from '../stored-agents/credential-refresh.js';

/** What a session's config needs of that session. */
export interface ConfigParts {
  claim: Claim;
  services: Services;
  journal: Pick<Journal, 'patch'>;
  /** The mode to store, if the session's own is for this opening alone. */
  storedMode?: PermissionMode;
}

type Warning = AgentEventData['warning'];

/** A session's config as it changes: with its place, its stored agent's new credential, or a caller's choice. */
export class CurrentConfig {
  value: SessionConfig;
  readonly #parts: ConfigParts;
  #packed: SessionConfig;
  /** The options to store, if the latest launch has changed them. */
  #unstored?: StoredOptions;
  #launchedModel?: string;

  constructor(config: SessionConfig, parts: ConfigParts) {
    this.value = config;
    this.#packed = config;
    this.#parts = parts;
  }

  /** Whether it may differ from what the latest launch got. Only the store can tell for sure. */
  get mayHaveChanged(): boolean {
    return this.value.options.storedAgent?.lendsAuth === true || this.value.options.model !== this.#launchedModel;
  }

  /** Whether a launch should take the place of the latest. The warning says why a credential has to stay as it is. */
  async compare(canRelaunch: boolean): Promise<{ hasChanged: boolean; warning?: Warning }> {
    const { value } = this;
    if (value.options.model !== this.#launchedModel) return { hasChanged: true };
    const fresh = await refreshCredential(value, this.#parts.services).catch((error: unknown) => ({
      config: value,
      warning: credentialKept(`the agent's own cannot be used: ${messageOf(error)}`),
    }));
    if (fresh.config === value) return { hasChanged: false, warning: fresh.warning };
    if (canRelaunch) return { hasChanged: true };
    return { hasChanged: false, warning: credentialKept('a new process could not resume its conversation.') };
  }

  /** Brings it up to date for a launch. */
  async refresh(): Promise<Warning | undefined> {
    const { config, warning } = await refreshCredential(this.value, this.#parts.services);
    this.value = config;
    this.#launchedModel = config.options.model;
    return warning;
  }

  /** Stores a caller's change. */
  async change(changes: Pick<SessionOverrides, 'model' | 'checkpoints'>): Promise<void> {
    const { adapter, options } = this.value;
    refuseOptions(adapter, changes);
    refuseUnlisted(changes, this.#parts.services.store);
    const chosen = overriding(options, { agent: options.agent, ...changes });
    this.value = await resolveConfig(adapter, chosen, this.#parts.services.registry);
    await this.packChanges();
    this.storeChanges();
  }

  /** Seals what has changed, so that `storeChanges` has nothing to wait for. */
  async packChanges(): Promise<void> {
    if (this.value !== this.#packed) this.#unstored = await this.pack();
    this.#packed = this.value;
  }

  storeChanges(): void {
    if (this.#unstored) this.#parts.journal.patch({ options: this.#unstored });
    this.#unstored = undefined;
  }

  /** The options as the store keeps them. */
  pack(): Promise<StoredOptions> {
    const { options } = this.value;
    const { claim, services, storedMode = options.permissions } = this.#parts;
    return packOptions(claim.sessionId, { ...options, permissions: storedMode }, services.sealer);
  }
}
