import { ReinsError } from '../../machines/contract/index.js';
import type { Frame } from './frames.js';

/** A command for Pi. */
export interface Command {
  type: string;
  [field: string]: unknown;
}

/** Commands and their replies, over the stream that also carries the events. Replies can overtake each other. */
export class RpcChannel {
  readonly #write: (line: string) => Promise<void>;
  readonly #waiting = new Map<unknown, { resolve(reply: Frame<'response'>): void; reject(error: unknown): void }>();
  #lastId = 0;

  constructor(write: (line: string) => Promise<void>) {
    this.#write = write;
  }

  /** Sends a command and resolves with its reply. `onReply` gets that sooner, before the frames that follow it. */
  exchange(command: Command, onReply?: (reply: Frame<'response'>) => void): Promise<Frame<'response'>> {
    const id = `${++this.#lastId}`;
    return new Promise((settle, reject) => {
      const resolve = (reply: Frame<'response'>): void => {
        onReply?.(reply);
        settle(reply);
      };
      this.#waiting.set(id, { resolve, reject });
      this.#write(JSON.stringify({ id, ...command })).catch(reject);
    });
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
    this.#waiting.get(reply.id)?.resolve(reply);
    return this.#waiting.delete(reply.id);
  }

  /** Answers a dialog. Pi acknowledges nothing. */
  answer(id: string, answer: object): Promise<void> {
    return this.#write(JSON.stringify({ type: 'extension_ui_response', id, ...answer }));
  }

  /** Rejects every command that still waits. */
  fail(error: ReinsError): void {
    for (const { reject } of this.#waiting.values()) reject(error);
    this.#waiting.clear();
  }
}
