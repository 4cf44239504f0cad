import { isTerminal, type ReinsEvent, type Response } from '../../index.js';
import { showRequest } from '../asking/show-request.js';
import { idWord } from '../ids.js';
import { reword } from '../report-error.js';
import { ruleText } from '../rule-flags.js';
import type { Screen, Span } from '../screen.js';
import { exactText, summary } from '../terminal-text.js';
import { describeRequest } from './describe-call.js';
import { describeOutcome } from './describe-outcome.js';
import { EventPrinter } from './event-printer.js';

/** How much a transcript shows. */
interface Showing {
  workspace: string;
  follow: boolean;
  /** Whether tools' output and diffs are shown. */
  full: boolean;
  /** Whether the session holds a program's question, which is then all that there is to show. */
  isAsk: boolean;
}

/** Prints a session to stdout: what `run` shows of each turn, and what the person said and decided. */
export class TranscriptPrinter {
  readonly #screen: Screen;
  readonly #showing: Showing;
  #turn: EventPrinter;
  #began = 0;
  #turnId: string | null = null;
  /** The prompts that wait behind a turn. Each is printed above its own answer. */
  readonly #waiting = new Map<string | null, ReinsEvent>();
  /** Whether the agent has shown anything since the prompt, which a blank line follows. */
  #hasWork = false;

  constructor(screen: Screen, showing: Showing) {
    this.#screen = screen;
    this.#showing = showing;
    this.#turn = this.#newTurn();
  }

  print(event: ReinsEvent): void {
    const { type, turnId } = event;
    const isBehind = this.#turnId !== null && turnId !== null && turnId !== this.#turnId;
    if (isBehind && type === 'turn.queued') this.#waiting.set(turnId, event);
    else if (isBehind && isTerminal(event)) this.#showWaiting(turnId, 'Never sent');
    else {
      const queued = this.#waiting.get(turnId);
      this.#waiting.delete(turnId);
      if (queued) this.#print(queued);
      this.#print(event);
      this.#turnId = isTerminal(event) ? null : (turnId ?? this.#turnId);
    }
  }

  /** Prints what there is of an unfinished message, and the prompts that still wait. */
  finish(): void {
    this.#turn.flush();
    for (const turnId of this.#waiting.keys()) this.#showWaiting(turnId, 'Waiting');
  }

  #showWaiting(turnId: string | null, mark: string): void {
    const queued = this.#waiting.get(turnId);
    this.#waiting.delete(turnId);
    if (queued?.type === 'turn.queued') this.#screen.print([`(${mark}: ${summary(queued.data.prompt)})`, 'dim']);
  }

  #print(event: ReinsEvent): void {
    this.#turn.print(event);
    const { isAsk } = this.#showing;
    if (isAsk && event.type === 'request.created') showRequest(event.data, (...span) => this.#screen.print(span));
    const line = this.#lineOf(event);
    if (line) this.#screen.print(line);
    if (event.type === 'turn.queued' || event.type === 'turn.started') this.#began = event.at;
    if (event.type === 'turn.started' || event.type === 'request.resolved') this.#busy('Working');
    if (event.type === 'request.created') this.#busy(`Waiting for: reins respond ${idWord(event.data.id)}`);
    this.#hasWork ||= event.type === 'message.delta' || event.type === 'tool.started';
    if (!isTerminal(event)) return;
    this.#screen.busy();
    this.#screen.print([`${this.#hasWork ? '\n' : ''}${describeOutcome(event.data, event.at - this.#began)}`, 'dim']);
    if (event.data.error) this.#screen.print([reword(event.data.error.message), 'red']);
    this.#turn = this.#newTurn();
    this.#hasWork = false;
  }

  #busy(label: string): void {
    if (this.#showing.follow) this.#screen.busy(label, performance.now() - (Date.now() - this.#began));
  }

  #newTurn(): EventPrinter {
    const { workspace, follow } = this.#showing;
    return new EventPrinter(this.#screen, { workspace, stream: follow, progress: (line) => this.#screen.print(line) });
  }

  #lineOf({ type, data }: ReinsEvent): Span | undefined {
    const { workspace, full, isAsk } = this.#showing;
    switch (type) {
      case 'turn.queued': {
        if (isAsk) return undefined;
        const gap = this.#began ? '\n' : '';
        if (data.continues) return [`${gap}> Taken up again: ${describeResponse(data.continues.response)}\n`, 'bold'];
        if (data.takesUp !== undefined) return [`${gap}> Taken up again\n`, 'bold'];
        return [`${gap}${margin('> ', data.origin ? '(begun by the agent)' : data.prompt)}\n`, 'bold'];
      }
      case 'session.rewound': {
        const counts = `${data.rewoundTurns.length} turn(s) forgotten, ${data.paths.length} file(s) changed`;
        return [`\n↶ Rewound to before ${idWord(data.to)}: ${counts}`, 'yellow'];
      }
      case 'turn.steered':
        return [margin('> ', data.text), 'bold'];
      case 'request.created':
        return [`  ? ${idWord(data.id)} ${isAsk ? 'asked' : describeRequest(data, workspace)}`, 'yellow'];
      case 'request.resolved':
        return [`  → ${idWord(data.id)} ${describeResponse(data.response)}`, 'dim'];
      case 'request.expired':
        return [`  → ${idWord(data.id)} expired`, 'dim'];
      case 'request.parked':
        return [`  → ${idWord(data.id)} parked`, 'dim'];
      case 'request.dismissed':
        return [`  → ${idWord(data.id)} dismissed`, 'dim'];
      case 'tool.completed':
        return full && data.output ? [margin('  │ ', data.output), 'dim'] : undefined;
      case 'file.changed':
        return full && data.diff ? [margin('  │ ', exactText(data.diff)), 'dim'] : undefined;
      default:
        return undefined;
    }
  }
}

/** A response in a few words. */
export function describeResponse(response: Response): string {
  if (response.type === 'approve' && response.rule !== undefined)
    return `approved, and ${summary(ruleText(response.rule))} allowed for the session`;
  if (response.type === 'approve') return response.scope === 'session' ? 'approved for the session' : 'approved';
  if (response.type === 'deny') return response.reason ? `denied: ${summary(response.reason)}` : 'denied';
  if (response.type === 'cancel') return 'cancelled';
  return `answered: ${summary(Object.values(response.answers).flat().join(', '))}`;
}

function margin(mark: string, text: string): string {
  return mark + text.trimEnd().replaceAll('\n', `\n${mark}`);
}
