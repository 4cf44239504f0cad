import {
  isTerminal,
  type Outcome,
  type PermissionMode,
  type Request,
  type SessionView,
  type TerminalEvent,
  type Turn,
} from '../../index.js';
import { RequestDesk } from '../asking/request-desk.js';
import { EXIT } from '../exit-codes.js';
import { reportError } from '../report-error.js';
import { jsonLine } from '../terminal-text.js';
import type { Context } from '../with-runtime.js';
import { EventPrinter } from './event-printer.js';
import { reportDenials } from './report-denials.js';

/** What a watcher shows, and how. */
export interface Watching {
  session: SessionView;
  /** The seq after which there is something to show. */
  after: number;
  workspace: string;
  permissions: PermissionMode;
  /** `progress` leaves the agent's messages out. */
  format: 'text' | 'progress' | 'json';
  /** Whether a request waits for `reins respond` when there is no terminal. */
  wait?: boolean;
}

/** Shows the turns of a session that this process holds, and attends to their requests. */
export class TurnWatcher {
  readonly #context: Context;
  readonly #watching: Watching;
  readonly #desk: RequestDesk;
  #cursor: number;

  constructor(context: Context, watching: Watching) {
    this.#context = context;
    this.#watching = watching;
    this.#desk = new RequestDesk(context, watching.wait ?? false);
    this.#cursor = watching.after;
  }

  /** Shows events until a turn ends, and gives that end. With no id, any turn will do. It stops if the session ends. */
  async watch(turnId?: string, given?: Pick<EventPrinter, 'print'>): Promise<TerminalEvent | undefined> {
    const { screen } = this.#context;
    const { session, workspace, format } = this.#watching;
    const printer = given ?? new EventPrinter(screen, { workspace, messages: format === 'text' });
    const began = performance.now();
    screen.busy('Working', began);
    try {
      // One loop prints and asks, so nothing is written over an open prompt: later events wait in the journal.
      for await (const event of session.events({ after: this.#cursor })) {
        this.#cursor = event.seq;
        if (format === 'json') screen.write(jsonLine(event));
        else printer.print(event);
        if (isTerminal(event) && event.turnId === (turnId ?? event.turnId)) return event;
        if (event.type !== 'request.created') continue;
        await this.#desk.attend(event.data);
        screen.busy('Working', began);
      }
      return undefined;
    } finally {
      screen.busy();
    }
  }

  /** Attends to a parked request, and gives the turn that its response begins. */
  attend(request: Request): Promise<Turn | undefined> {
    return this.#desk.attend(request);
  }

  /** Reports what a turn was refused and why it failed, and gives its exit code. */
  async conclude({ status, denied: all, error }: Outcome): Promise<number> {
    const { screen, stop } = this.#context;
    const { permissions, workspace } = this.#watching;
    // Nobody is asked under `read-only`, or about what a rule denies. Any other denial of someone's own is no news to them.
    const denied = this.#desk.deniesAll || permissions === 'read-only' ? all : all.filter(({ rule }) => rule);
    const unanswered = this.#desk.unanswered.splice(0);
    await reportDenials(screen, { denied, unanswered, permissions, workspace });
    if (error && !stop.cancel.aborted) reportError(screen, error);
    if (status !== 'completed') return EXIT.failed;
    return denied.length + unanswered.length > 0 ? EXIT.denied : EXIT.completed;
  }
}
