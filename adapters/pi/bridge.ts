import { ReinsError } from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { lacking } from '../shared/missing-features.js';
import type { RpcChannel } from './channel.js';
import {
  GREETING,
  hostCallTitle,
  MCP_STATUS,
  type Preparation,
  type Report,
  stepTitle,
  TOOLS_STATUS,
  VERSION_STATUS,
} from './extension/messages.js';
import { type Frame, ModelReport, Receipt, ServerFaults } from './frames.js';
import { PI } from './launch.js';

/** The adapter's end of the talk with our extension, which rides on Pi's commands, statuses and dialogs. */
export class Bridge {
  /** Pi's version. It comes before Pi's first reply. */
  version?: string;
  /** The names of the tools that Pi has. They come before its first reply too. */
  tools?: string[];
  /** Resolves, if the session has MCP, with the fault of each of its servers that did not connect. */
  readonly serverFaults: Promise<Record<string, string>>;
  readonly #channel: RpcChannel;
  #onServerFaults!: (faults: Record<string, string>) => void;
  #name?: string;
  #report?: Report;

  constructor(channel: RpcChannel) {
    this.#channel = channel;
    this.serverFaults = new Promise((resolve) => {
      this.#onServerFaults = resolve;
    });
  }

  /** Takes a status from the extension. False for any other frame. */
  receive({ statusKey: key, statusText: text = '' }: Frame<'extension_ui_request'>): boolean {
    if (key === GREETING) this.#name = text;
    else if (key === VERSION_STATUS) this.version = text;
    else if (key === TOOLS_STATUS) this.tools = text.split(',').filter(Boolean);
    else if (key === MCP_STATUS) this.#onServerFaults(ServerFaults.parse(parseJsonObject(text)));
    else if (key !== undefined && key === this.#name) this.#report = ModelReport.safeParse(parseJsonObject(text)).data;
    else return false;
    return true;
  }

  /** Whether a dialog is a tool call that the extension holds. */
  holdsCall({ title }: Frame<'extension_ui_request'>): boolean {
    return title !== undefined && title === this.#name;
  }

  /** Whether a dialog is a call of a host tool. */
  callsHost({ title }: Frame<'extension_ui_request'>): boolean {
    return this.#name !== undefined && title === hostCallTitle(this.#name);
  }

  /** Whether a dialog holds the next model call. */
  holdsStep({ title }: Frame<'extension_ui_request'>): boolean {
    return this.#name !== undefined && title === stepTitle(this.#name);
  }

  /** Has the extension make ready for a prompt. Its answer also proves that it is there to hold the next turn's calls. */
  async prepare(preparation: Preparation): Promise<Report> {
    this.#report = undefined;
    // Pi would pass a command that it does not know to the model, key and all.
    const message = `/${this.#name} ${JSON.stringify(preparation)}`;
    const receipt = this.#name && (await this.#channel.request({ type: 'prompt', message }));
    // Without it, a prompt that an extension has taken would never end.
    if (this.#report && !Receipt.safeParse(receipt).success) throw lacking(PI, 'the field disposition in its replies');
    if (this.#report) return this.#report;
    const cause = 'Pi is not running the extension that makes it ask before it uses a tool';
    throw new ReinsError('protocol', `${cause}. Check that \`executable\` is Pi, or run: ${PI.install}`);
  }
}
