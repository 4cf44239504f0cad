import type { AgentHost, AgentTurn, Connection } from '../../machines/adapter.js';
import type { JsonObject } from '../json-lines.js';
import { checkProvider, checkRoute } from './billing-guard.js';
import { Bridge } from './bridge.js';
import { approvalOf, dismiss, isDialog, questionOf } from './dialogs.js';
import type { Selection } from './extension/messages.js';
import { modelRefused } from './failures.js';
import { type Frame, parseFrame } from './frames.js';
import { parseModel } from './model-name.js';
import type { PiSettings } from './options.js';
import type { Place } from './paths.js';
import { PiTurn } from './pi-turn.js';
import type { RpcChannel } from './rpc-channel.js';
import { translateStray, warning } from './translator.js';

/** One Pi process. It routes each frame to a command of ours, to the turn, or to the session. */
export class PiConnection implements Connection {
  readonly #channel: RpcChannel;
  readonly #settings: PiSettings;
  readonly #place: Place;
  readonly #host: Pick<AgentHost, 'emit'>;
  readonly #bridge: Bridge;
  #session!: Selection;
  #turn?: PiTurn;

  constructor(channel: RpcChannel, settings: PiSettings, place: Place, host: Pick<AgentHost, 'emit'>) {
    this.#channel = channel;
    this.#settings = settings;
    this.#place = place;
    this.#host = host;
    this.#bridge = new Bridge(channel);
  }

  /** Fixes what the session's turns run on, and checks who would pay. It comes before any prompt. */
  async startOn(selection: Selection): Promise<void> {
    this.#session = selection;
    await this.#select(undefined);
  }

  async prompt(turn: AgentTurn): Promise<void> {
    await this.#select(turn.model);
    this.#turn = new PiTurn(turn, this.#channel, this.#place);
    await this.#turn.start();
  }

  async cancel(): Promise<void> {
    await this.#turn?.stop();
  }

  /** Takes one frame from Pi. */
  receive(raw: JsonObject): void {
    const frame = parseFrame(raw);
    if (frame?.type === 'response' && this.#channel.receive(frame)) return;
    if (frame?.type === 'extension_ui_request' && this.#bridge.receive(frame)) return;
    if (frame?.type === 'extension_ui_request' && isDialog(frame)) this.#serve(frame, raw);
    else if (!this.#turn?.publish(frame, raw)) for (const event of translateStray(frame, raw)) this.#host.emit(event);
  }

  #serve(frame: Frame<'extension_ui_request'>, raw: JsonObject): void {
    const dialog = this.#bridge.holdsCall(frame) ? approvalOf(frame, this.#place) : questionOf(frame);
    if (dialog && this.#turn?.ask(frame, dialog)) return;
    dismiss(this.#channel, frame.id);
    const why = dialog ? 'no turn was running' : 'Reins does not know its kind';
    this.#host.emit({ ...warning('dialog_dismissed', `An extension's dialog was dismissed, as ${why}.`), raw });
  }

  /** Runs before every turn: the last one may have had its own model, and Pi rereads a login that has changed. */
  async #select(model: string | undefined): Promise<void> {
    const { auth, providerOptions } = this.#settings;
    const session = this.#session;
    const { provider = session.provider, id } =
      model === undefined ? session : parseModel(model, providerOptions.provider);
    checkProvider(auth, provider, session.provider);
    const apiKey = typeof auth === 'object' && 'apiKey' in auth ? auth.apiKey : undefined;
    const report = await this.#bridge.select({ ...session, provider, id, apiKey });
    if ('refused' in report) throw modelRefused({ provider, id }, report);
    checkRoute(auth, provider, report.route);
  }
}
