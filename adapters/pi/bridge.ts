import { ReinsError } from '../../machines/errors.js';
import { parseJsonObject } from '../json-lines.js';
import { GREETING, type Report, type Selection } from './extension/messages.js';
import { type Frame, ModelReport } from './frames.js';
import { PI } from './launch.js';
import type { RpcChannel } from './rpc-channel.js';

/** The adapter's end of the talk with our extension, which rides on Pi's commands, statuses and dialogs. */
export class Bridge {
  readonly #channel: RpcChannel;
  #name?: string;
  #report?: Report;

  constructor(channel: RpcChannel) {
    this.#channel = channel;
  }

  /** Takes a status from the extension. False for any other frame. */
  receive({ statusKey: key, statusText: text = '' }: Frame<'extension_ui_request'>): boolean {
    if (key === GREETING) this.#name = text;
    else if (key !== undefined && key === this.#name) this.#report = ModelReport.safeParse(parseJsonObject(text)).data;
    else return false;
    return true;
  }

  /** Whether a dialog is a tool call that the extension holds. */
  holdsCall({ title }: Frame<'extension_ui_request'>): boolean {
    return title !== undefined && title === this.#name;
  }

  /** Has the extension switch to a model. Its answer also proves that it is there to hold the next turn's calls. */
  async select(selection: Selection): Promise<Report> {
    this.#report = undefined;
    // Pi would pass a command that it does not know to the model, key and all.
    if (this.#name)
      await this.#channel.request({ type: 'prompt', message: `/${this.#name} ${JSON.stringify(selection)}` });
    if (this.#report) return this.#report;
    const cause = 'Pi is not running the extension that makes it ask before it uses a tool';
    throw new ReinsError('protocol', `${cause}. Check that \`executable\` is Pi, or run: ${PI.install}`);
  }
}
