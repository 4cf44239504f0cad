import type { TurnResult } from '../../machines/contract/index.js';
import type { DataOf, Ending, Frame } from './frames.js';
import type { OpencodeTurn } from './turn.js';

/** What `Turns` needs of its connection. */
interface TurnsListener {
  /** Makes the turn for work that opencode began at a time. Absent if such work is off. */
  begin?(at: number): OpencodeTurn;
  /** The running turn is about to end. */
  ending(): void;
}

/**
 * Divides a conversation's frames into turns. An execution has no id, drains the whole inbox and may start without a
 * prompt, so a turn runs from the delivery of its input to the execution's end, or to the delivery that begins another.
 */
export class TurnRouter {
  /** The turn whose frames come now. */
  running?: OpencodeTurn;
  /** The turn whose prompt has not reached the model. Only work that opencode began can run meanwhile. */
  waiting?: OpencodeTurn;
  readonly #sessionID: string;
  readonly #listener: TurnsListener;
  /** After a gap in the stream, deliveries and endings come again. */
  readonly #seen = new Set<string>();

  constructor(sessionID: string, listener: TurnsListener) {
    this.#sessionID = sessionID;
    this.#listener = listener;
  }

  /** Follows a frame. Returns whether it was a turn's boundary, and so has no events. */
  follow(frame: Frame): boolean {
    if (!('sessionID' in frame.data) || frame.data.sessionID !== this.#sessionID) return false;
    switch (frame.type) {
      case 'session.inbox.enqueued':
        if (this.waiting?.sent(frame.data.inboxID)) this.waiting.phase = 'enqueued';
        return true;
      case 'session.inbox.delivered':
        if (this.#isNew(frame.data.inboxID)) this.#deliver(frame.data, frame.created);
        return true;
      case 'session.execution.succeeded':
      case 'session.execution.failed':
      case 'session.execution.interrupted':
        // The stored ending has its event's id, under the prefix of a message.
        return (frame.id !== undefined && !this.#isNew(frame.id.replace(/^evt_/, 'msg_'))) || this.#conclude(frame);
      default:
        return false;
    }
  }

  #deliver({ inboxID }: DataOf<'session.inbox.delivered'>, at: number): void {
    const { running, waiting } = this;
    if (running?.sent(inboxID)) running.delivered(inboxID);
    else if (waiting?.sent(inboxID)) {
      if (running) this.#end(running, running.completed());
      [this.running, this.waiting] = [waiting, undefined];
      waiting.delivered(inboxID);
    } else if (this.#listener.begin && (!running || running.answered)) {
      // What the model says to a notice that follows its answer is no part of that answer.
      if (running) this.#end(running, running.completed());
      this.running = this.#listener.begin(at);
    }
  }

  #conclude(ending: Ending): boolean {
    const { running, waiting } = this;
    const succeeded = ending.type === 'session.execution.succeeded';
    if (running) {
      if (succeeded && running.hasUndelivered) this.#proceed(running);
      else this.#end(running, running.resultOf(ending));
      if (waiting) this.#proceed(waiting);
    } else if (waiting?.phase === 'enqueued' && !succeeded) this.#end(waiting, waiting.resultOf(ending));
    else return false;
    return true;
  }

  #proceed(turn: OpencodeTurn): void {
    void turn.proceed().then((result) => result && this.#end(turn, result));
  }

  #end(turn: OpencodeTurn, result: TurnResult): void {
    if (turn === this.running) {
      this.running = undefined;
      this.#listener.ending();
    } else if (turn === this.waiting) this.waiting = undefined;
    else return;
    void turn.end(result);
  }

  #isNew(id: string): boolean {
    return !this.#seen.has(id) && Boolean(this.#seen.add(id));
  }
}
