import { type AgentEvent, type ModelInfo, ReinsError } from '../../machines/contract/index.js';
import type { JsonRpc } from '../shared/json-rpc.js';
import { refusedAs } from './failures.js';
import { type ConfigOption, OpenedSession } from './frames.js';
import type { Dialect } from './preset.js';

/** Chooses a session's model in the way that its agent offers: as a config option, or by the older `set_model`. */
export class ModelSwitch {
  /** The model in use, if the agent says. */
  current: string | undefined;
  /** The agent's own name for `current`. */
  #reported: string | undefined;
  readonly #offered: ModelInfo[];
  readonly #dialect: Dialect;
  readonly #set?: (model: string) => Promise<unknown>;

  constructor(rpc: JsonRpc, sessionId: string, { configOptions, models }: OpenedSession, dialect: Dialect) {
    const option = modelOption(configOptions);
    this.#dialect = dialect;
    this.current = option?.currentValue ?? models?.currentModelId;
    this.#reported = this.current;
    const offered =
      option?.options?.map(({ value, name }) => ({ id: value, label: name })) ??
      models?.availableModels?.map(({ modelId, name }) => ({ id: modelId, label: name }));
    this.#offered = (offered ?? []).map((model) => ({ ...model, isDefault: model.id === this.current }));
    if (option)
      this.#set = (value) => rpc.request('session/set_config_option', { sessionId, configId: option.id, value });
    else if (models) this.#set = (modelId) => rpc.request('session/set_model', { sessionId, modelId });
  }

  list(): ModelInfo[] {
    if (this.#offered.length > 0) return this.#offered;
    throw new ReinsError('unsupported', `${this.#dialect.label} lists no models. See its own documentation.`);
  }

  async use(model: string | undefined): Promise<void> {
    if (model === undefined || model === this.current) return;
    if (!this.#set) {
      const cause = `${this.#dialect.label} offers no choice of model, so "model" is refused`;
      throw new ReinsError('unsupported', `${cause}. Name the model in its arguments or its settings.`);
    }
    const reply = await this.#set(model).catch(refusedAs(this.#dialect, 'model', `switch to the model "${model}"`));
    this.current = model;
    this.#reported = modelOption(OpenedSession.parse(reply).configOptions)?.currentValue ?? model;
  }

  /** Takes the options that the agent announces during a turn. The next turn undoes a change of its own. */
  notice(options: ConfigOption[] | undefined): AgentEvent[] {
    const [before, now] = [this.#reported, modelOption(options)?.currentValue];
    if (before === undefined || now === undefined || now === before) return [];
    this.current = now;
    this.#reported = now;
    return [modelChanged(this.#dialect, before, now)];
  }
}

/** The warning of a model that the agent chose in place of the one that it was given. */
export function modelChanged({ label }: Dialect, from: string, to: string): AgentEvent {
  return { type: 'warning', data: { code: 'model_changed', message: `${label} switched from ${from} to ${to}.` } };
}

function modelOption(options: ConfigOption[] | undefined): ConfigOption | undefined {
  return options?.find(({ id, category }) => (category ?? id) === 'model');
}
