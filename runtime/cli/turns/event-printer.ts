import { isTerminal, type ReinsEvent } from '../../index.js';
import type { Screen, Span } from '../screen.js';
import { plainText, summary } from '../terminal-text.js';
import { describeCall, shortPath } from './describe-call.js';

/** What follows a message that was discarded after some of it was shown. */
export const BROKE_OFF: Span = ['! That message broke off. Disregard it.', 'yellow'];

/** What a printer shows, and where. */
interface Printing {
  workspace: string;
  /** Whether messages are shown. Default: true. */
  messages?: boolean;
  /** Whether a terminal gets text as it comes. Default: true. */
  stream?: boolean;
  /** Takes each line of progress, in place of stderr. */
  progress?(line: Span): void;
}

/**
 * Prints a turn for people: its messages to stdout, and its progress to stderr. A terminal gets text as it comes. A
 * file or a pipe gets each message once it is whole, because a broken stream may yet be discarded.
 */
export class EventPrinter {
  readonly #screen: Screen;
  readonly #printing: Required<Printing>;
  /** The text of each unfinished message that is not written yet. */
  readonly #held = new Map<string, string>();
  #lastWritten?: string;

  constructor(screen: Screen, printing: Printing) {
    this.#screen = screen;
    this.#printing = { messages: true, stream: true, progress: (line) => screen.note(...line), ...printing };
  }

  print(event: ReinsEvent): void {
    if (event.type === 'message.delta') this.#add(event.data.messageId, event.data.text);
    else if (event.type === 'message.completed') this.#finish(event.data.messageId);
    else if (event.type === 'message.discarded') this.#discard(event.data.messageId);
    else if (isTerminal(event)) this.flush();
    else {
      const progress = progressOf(event, this.#printing.workspace);
      if (progress) this.#printing.progress(progress);
    }
  }

  /** Writes what there is of the unfinished messages. */
  flush(): void {
    for (const id of this.#held.keys()) this.#finish(id);
    this.#screen.finishLine();
  }

  #add(id: string, text: string): void {
    if (this.#screen.isLive && this.#printing.stream) this.#write(id, text);
    else this.#held.set(id, (this.#held.get(id) ?? '') + text);
  }

  #finish(id: string): void {
    this.#write(id, this.#held.get(id) ?? '');
    this.#held.delete(id);
    this.#screen.finishLine();
  }

  #discard(id: string): void {
    this.#held.delete(id);
    if (this.#lastWritten === id) this.#printing.progress(BROKE_OFF);
  }

  #write(id: string, text: string): void {
    if (text === '' || !this.#printing.messages) return;
    if (this.#lastWritten !== undefined && this.#lastWritten !== id) {
      this.#screen.finishLine();
      this.#screen.write('\n');
    }
    this.#lastWritten = id;
    this.#screen.write(text);
  }
}

function progressOf({ type, data }: ReinsEvent, workspace: string): Span | undefined {
  switch (type) {
    case 'tool.started':
      return [`• ${describeCall(data.name, data.action, workspace)}`, 'cyan'];
    case 'tool.completed':
      return data.isError ? [`  ✗ ${data.name}: ${summary(plainText(data.output))}`, 'dim'] : undefined;
    case 'file.changed':
      return [`  ✓ ${data.change} ${summary(shortPath(data.path, workspace))}`, 'dim'];
    case 'compaction':
      return ['• Compacted the conversation', 'dim'];
    case 'retry':
      return [`! Retry ${data.attempt}${data.maxAttempts ? ` of ${data.maxAttempts}` : ''}: ${data.reason}`, 'yellow'];
    case 'rate_limit':
      if (data.overage) return ['! This is paid usage beyond your plan.', 'yellow'];
      return data.status === 'warning' ? ['! A usage limit is near.', 'yellow'] : undefined;
    case 'turn.postponed': {
      const when = data.resetsAt === undefined ? '' : ` at ${new Date(data.resetsAt).toLocaleString()}`;
      return [`! Waiting for a usage limit to lift${when}.`, 'yellow'];
    }
    case 'turn.resumed':
      return ['• Going on after the usage limit', 'dim'];
    case 'warning':
      return [`! ${data.message}`, 'yellow'];
    case 'store.failed':
      return [`! ${data.error.message}`, 'yellow'];
    default:
      return undefined;
  }
}
