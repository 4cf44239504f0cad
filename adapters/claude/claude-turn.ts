import { randomUUID } from 'node:crypto';
import type { AgentTurn, TurnResult } from '../../machines/adapter.js';
import type { ReinsError } from '../../machines/errors.js';
import type { Ask, Reply } from '../../machines/requests.js';
import type { JsonObject } from '../json-lines.js';
import type { Place } from './actions.js';
import type { ControlChannel } from './control-channel.js';
import { credentialRefused, turnFailure } from './failures.js';
import type { Frame } from './frames.js';
import { Translator } from './translator.js';

/** The first retry after a 401 is how Claude Code picks up a refreshed login. */
export const LAST_AUTH_RETRY = 2;

/** One prompt, from its frame to its result. */
export class ClaudeTurn {
  readonly #uuid = randomUUID();
  readonly #turn: AgentTurn;
  readonly #channel: ControlChannel;
  readonly #translator: Translator;
  /** Claude Code ignores an interrupt between `started` and `running`. */
  #phase: 'sent' | 'started' | 'running' = 'sent';
  #admission?: { resolve(): void; reject(error: unknown): void };
  #stoppedFor?: 'cancel' | 'auth';

  constructor(turn: AgentTurn, channel: ControlChannel, place: Readonly<Place>) {
    this.#turn = turn;
    this.#channel = channel;
    this.#translator = new Translator(place);
  }

  /** Whether the frames that come now are this turn's. Until then they may be from work that nobody asked for. */
  get running(): boolean {
    return this.#phase === 'running';
  }

  /** Sends the prompt, and resolves once it runs. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#admission = { resolve, reject };
      const message = { role: 'user', content: this.#turn.prompt };
      // `client_composed` turns off slash commands and `@path` expansion.
      const frame = { type: 'user', uuid: this.#uuid, parent_tool_use_id: null, client_composed: true, message };
      this.#channel.send(frame).catch(reject);
    });
  }

  /** Follows the prompt's way from Claude Code's queue to the model. */
  track(frame: Frame | undefined, raw: JsonObject): void {
    if (this.running || !frame) return;
    if (frame.type === 'command_lifecycle') {
      if (frame.command_uuid === this.#uuid && frame.state === 'started') this.#phase = 'started';
      return;
    }
    // A prompt that joins work already under way gets no `init` of its own.
    const isWork =
      frame.type === 'system' ? frame.subtype === 'init' : ['stream_event', 'assistant'].includes(frame.type);
    if (!(this.#phase === 'started' && isWork) && !this.isNamedIn(raw)) return;
    this.#phase = 'running';
    this.#admission?.resolve();
  }

  /** Whether a frame says that it answers this prompt. */
  isNamedIn({ user_message_uuids: uuids }: JsonObject): boolean {
    return Array.isArray(uuids) && uuids.includes(this.#uuid);
  }

  /** Publishes one of the turn's frames. */
  publish(frame: Frame | undefined, raw: JsonObject): void {
    for (const event of this.#translator.translate(frame, raw)) this.#turn.emit(event);
    if (frame?.type !== 'system' || frame.subtype !== 'api_retry' || frame.error !== 'authentication_failed') return;
    if (frame.attempt < LAST_AUTH_RETRY || this.#stoppedFor) return;
    // If the interrupt fails, Claude Code's own last retry ends the turn with the same error.
    this.stop('auth').catch(() => {});
  }

  /** Raises a request on the turn. A reply of `cancel` stops the turn as an interrupt does. */
  ask(ask: Ask, reply: (reply: Reply) => Promise<void>): () => void {
    return this.#turn.ask(ask, (decision) => {
      if (decision.type === 'cancel') this.#stoppedFor = 'cancel';
      return reply(decision);
    });
  }

  /** Interrupts the turn. */
  async stop(reason: 'cancel' | 'auth'): Promise<void> {
    this.#stoppedFor = reason;
    await this.#channel.request({ subtype: 'interrupt', cancel_queued: true });
  }

  /** Ends the turn with its result. */
  end(result: Frame<'result'>): void {
    this.#turn.end(this.#judge(result));
  }

  /** The process is gone. */
  fail(error: ReinsError): void {
    this.#admission?.reject(error);
  }

  /** Claude Code labels an API failure a success, and an interrupt an error, so the subtype alone says little. */
  #judge(result: Frame<'result'>): TurnResult {
    const { subtype, is_error: isError, terminal_reason: reason = '' } = result;
    const { evidence } = this.#translator;
    const cutShort = reason.startsWith('aborted') || reason === 'hook_stopped';
    if (this.#stoppedFor && (cutShort || subtype === 'error_during_execution')) {
      return this.#stoppedFor === 'cancel'
        ? { status: 'aborted' }
        : { status: 'failed', error: credentialRefused(evidence) };
    }
    if (subtype === 'success' && !isError && !cutShort) return { status: 'completed', text: result.result };
    return { status: 'failed', error: turnFailure(result, evidence) };
  }
}
