import { ReinsError } from '../../machines/errors.js';
import type { JsonRpc } from '../json-rpc.js';
import { refusedAs } from './failures.js';
import type { OpenedSession } from './frames.js';
import type { Dialect } from './preset.js';

/** Chooses a session's model in the way that its agent offers: as a config option, or by the older `set_model`. */
export class ModelSwitch {
  /** The model in use, if the agent says. */
  current: string | undefined;
  readonly #dialect: Dialect;
  readonly #set?: (model: string) => Promise<unknown>;

  constructor(rpc: JsonRpc, sessionId: string, { configOptions, models }: OpenedSession, dialect: Dialect) {
    const option = configOptions?.find(({ id, category }) => (category ?? id) === 'model');
    this.#dialect = dialect;
    this.current = option?.currentValue ?? models?.currentModelId;
    if (option)
      this.#set = (value) => rpc.request('session/set_config_option', { sessionId, configId: option.id, value });
    else if (models) this.#set = (modelId) => rpc.request('session/set_model', { sessionId, modelId });
  }

  async use(model: string | undefined): Promise<void> {
    if (model === undefined || model === this.current) return;
    if (!this.#set) {
      const cause = `${this.#dialect.label} offers no choice of model, so "model" is refused`;
      throw new ReinsError('unsupported', `${cause}. Name the model in its arguments or its settings.`);
    }
    await this.#set(model).catch(refusedAs(this.#dialect, 'model', `switch to the model "${model}"`));
    this.current = model;
  }
}
