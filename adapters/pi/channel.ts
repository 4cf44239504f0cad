import { ReinsError } from '../../machines/contract/index.js';
import { PendingCalls } from '../shared/pending-calls.js';
import type { Frame } from './frames.js';

/** A command for Pi. */
export interface Command {
  type: string;
  [field: string]: unknown;
}

/** Commands and their replies, over the stream that also carries the events. Replies can overtake each other. */
export class RpcChannel {
  readonly #write: (line: string) => Promise<void>;
  readonly #calls = new PendingCalls<Frame<'response'>>();
  #lastId = 0;

  constructor(write: (line: string) => Promise<void>) {
    this.#write = write;
  }

  /** Sends a command and resolves with its reply. `onReply` gets that sooner, before the frames that follow it. */
  exchange(command: Command, onReply?: (reply: Frame<'response'>) => void): Promise<Frame<'response'>> {
    const id = `${++this.#lastId}`;
    return this.#calls.call(id, () => this.#write(JSON.stringify({ id, ...command })), onReply);
  }

  /** Sends a command that has to succeed, and resolves with the data of its reply. */
  async request(command: Command): Promise<unknown> {
    const { success, data, error } = await this.exchange(command);
    if (success) return data;
    const message = `Pi refused "${command.type}": ${error}. Check that it is up to date.`;
    throw new ReinsError('protocol', message, { uncertain: true });
  }

  /** Takes a reply from Pi. False if nothing waits for it. */
  receive(reply: Frame<'response'>): boolean {
    return this.#calls.resolve(reply.id, reply);
  }

  /** Answers a dialog. Pi acknowledges nothing. */
  answer(id: string, answer: object): Promise<void> {
    return this.#write(JSON.stringify({ type: 'extension_ui_response', id, ...answer }));
  }

  /** Rejects every command that still waits. */
  fail(error: ReinsError): void {
    this.#calls.rejectAll(error);
  }
}
