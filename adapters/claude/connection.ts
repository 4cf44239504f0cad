import type { AgentHost, AgentTurn, Connection } from '../../machines/adapter.js';
import type { ReinsError } from '../../machines/errors.js';
import type { JsonObject } from '../json-lines.js';
import type { Place } from './actions.js';
import { Approvals } from './approvals.js';
import { ClaudeTurn } from './claude-turn.js';
import type { ControlChannel } from './control-channel.js';
import { modelRefused, startupFailure } from './failures.js';
import { type Frame, parseFrame } from './frames.js';
import type { ClaudeSettings } from './options.js';
import { translateStray } from './translator.js';

/** What a connection needs of its session. */
export interface ConnectionHost extends Pick<AgentHost, 'emit'> {
  /** Gets the conversation's id at the start of each turn. */
  onNativeId(nativeId: string): void;
}

/** One Claude Code process. It routes each frame to our turn, to a request of ours, or to the session. */
export class ClaudeConnection implements Connection {
  readonly #channel: ControlChannel;
  readonly #host: ConnectionHost;
  readonly #place: Place;
  readonly #approvals: Approvals;
  #sessionModel?: string;
  #model?: string;
  #turn?: ClaudeTurn;
  #startupFailure?: ReinsError;

  constructor(channel: ControlChannel, settings: ClaudeSettings, home: string, host: ConnectionHost) {
    this.#channel = channel;
    this.#host = host;
    this.#place = { cwd: settings.cwd, home };
    this.#approvals = new Approvals(channel, settings, this.#place);
  }

  /** Notes the model that Claude Code started on. Its own reset goes to the built-in default, which may be another. */
  startedOn(model: string): void {
    this.#sessionModel = model;
    this.#model = model;
  }

  /** Why Claude Code gave up before its handshake, if it said so. */
  get startupFailure(): ReinsError | undefined {
    return this.#startupFailure;
  }

  async prompt(turn: AgentTurn): Promise<void> {
    await this.#useModel(turn.model ?? this.#sessionModel);
    this.#turn = new ClaudeTurn(turn, this.#channel, this.#place);
    await this.#turn.start();
  }

  async cancel(): Promise<void> {
    await this.#turn?.stop('cancel');
  }

  /** At the end of its input alone, Claude Code would finish the turn, tools and all. */
  close(): Promise<void> {
    return this.cancel();
  }

  /** Takes one frame from Claude Code. */
  receive(raw: JsonObject): void {
    const frame = parseFrame(raw);
    this.#turn?.track(frame, raw);
    const turn = this.#turn?.running ? this.#turn : undefined;
    if (frame && this.#consume(frame, turn)) return;
    if (frame?.type === 'system' && frame.subtype === 'init') this.#host.onNativeId(frame.session_id);
    if (frame?.type === 'result') this.#onResult(frame, raw);
    else if (turn) turn.publish(frame, raw);
    else this.#publishStray(frame, raw);
  }

  /** Fails all that waits for the process, which has ended. Returns the error as it stands for the session. */
  fail(ending: ReinsError): ReinsError {
    const error = this.#turn ? ending.with({ uncertain: true }) : ending;
    this.#channel.fail(error);
    this.#turn?.fail(error);
    return error;
  }

  /** Handles the frames that are protocol and no news. */
  #consume(frame: Frame, turn: ClaudeTurn | undefined): boolean {
    if (frame.type === 'control_request') return this.#approvals.serve(frame, turn);
    if (frame.type === 'control_response') this.#channel.receive(frame.response);
    else if (frame.type === 'control_cancel_request') this.#approvals.withdraw(frame.request_id);
    else return frame.type === 'command_lifecycle';
    return true;
  }

  #onResult(result: Frame<'result'>, raw: JsonObject): void {
    const turn = this.#turn;
    if (result.startup_failure_reason) this.#startupFailure = startupFailure(result);
    if (!turn?.isNamedIn(raw)) {
      this.#publishStray(result, raw);
      return;
    }
    this.#turn = undefined;
    this.#approvals.endTurn();
    turn.publish(result, raw);
    turn.end(result);
  }

  #publishStray(frame: Frame | undefined, raw: JsonObject): void {
    for (const event of translateStray(frame, raw)) this.#host.emit(event);
  }

  /** A turn's own model stays set until a prompt wants another, so that ending a turn cannot fail. */
  async #useModel(model: string | undefined): Promise<void> {
    if (model === this.#model) return;
    const reply = await this.#channel.exchange({ subtype: 'set_model', model });
    if (reply.subtype !== 'success') throw modelRefused(model, reply.error ?? 'no reason given');
    this.#model = model;
  }
}
