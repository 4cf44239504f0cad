import { isTerminal, type ReinsEvent } from '../../index.js';
import { styleOfDiff } from '../asking/ask-approval.js';
import { paint, type Screen, type Span } from '../screen.js';
import { clip, exactText, plainText, summary } from '../terminal-text.js';
import { describeCall } from '../turns/describe-call.js';
import { BROKE_OFF, EventPrinter } from '../turns/event-printer.js';
import type * as Markdown from './markdown-stream.js';

/** How many lines are shown from each end of a long output or diff. */
const EDGE = 4;

/** What a chat's printer needs. With no `markdown`, messages are printed as they were written. */
export interface Printing {
  workspace: string;
  markdown?: typeof Markdown;
  /** The command that prints what is cut here. */
  seeAll?: string;
}

/** Prints a turn of a chat: what `run` shows, with Markdown laid out, and with commands' output, diffs and steers. */
export class ChatPrinter {
  readonly #screen: Screen;
  readonly #printing: Printing;
  readonly #rest: EventPrinter;
  /** The commands that run, by their call. */
  readonly #commands = new Map<string, string>();
  /** The calls whose diffs an approval has shown. */
  readonly #shown = new Set<string | undefined>();
  /** The steers that wait for the end of the message, which the model began without them. */
  readonly #steers: string[] = [];
  #message?: { id: string; stream: Markdown.MarkdownStream };
  /** What was printed last, so that a blank line parts messages from the rest, and output stands under its command. */
  #last?: { kind: 'message' | 'progress'; callId?: string };

  constructor(screen: Screen, printing: Printing) {
    this.#screen = screen;
    this.#printing = printing;
    const { workspace, markdown } = printing;
    this.#rest = new EventPrinter(screen, { workspace, messages: !markdown, progress: (line) => this.#progress(line) });
  }

  /** The rows that are not printed yet. */
  get preview(): string[] {
    const open = this.#message?.stream.preview ?? [];
    const steers = this.#steers.map((text) =>
      paint(process.stderr, [clip(`> ${summary(text)}`, this.#screen.width - 1), 'bold']),
    );
    return [...(this.#last && open.length > 0 ? [''] : []), ...open, ...(steers.length > 0 ? ['', ...steers] : [])];
  }

  print(event: ReinsEvent): void {
    const { type, data } = event;
    this.#layOut(event);
    if (type === 'tool.completed' && this.#commands.has(data.toolCallId)) this.#output(data);
    else this.#rest.print(event);
    if (type === 'tool.started') {
      this.#last = { kind: 'progress', callId: data.toolCallId };
      if (data.action?.type !== 'command') return;
      this.#commands.set(data.toolCallId, describeCall(data.name, data.action, this.#printing.workspace));
    } else if (type === 'request.created' && data.kind === 'approval' && data.action.diff && data.toolCallId) {
      this.#shown.add(data.toolCallId);
    } else if (type === 'file.changed' && data.diff && !this.#shown.has(data.toolCallId)) {
      this.#excerpt(exactText(data.diff.replace(/^.*?^(?=@@)/ms, '')), (line) => styleOfDiff(line) ?? 'dim');
    }
  }

  /** Prints what there is of an unfinished message, and the steers that came during it. */
  flush(): void {
    this.#message?.stream.flush();
    this.#message = undefined;
    for (const text of this.#steers.splice(0)) this.#progress([`> ${text.replaceAll('\n', '\n  ')}`, 'bold']);
  }

  #layOut(event: ReinsEvent): void {
    const { type, data } = event;
    const { markdown } = this.#printing;
    if (type === 'message.delta' && markdown) {
      if (this.#message?.id !== data.messageId) this.flush();
      this.#message ??= {
        id: data.messageId,
        stream: new markdown.MarkdownStream(this.#screen, (lines) => this.#blocks(lines)),
      };
      this.#message.stream.add(data.text);
    } else if (type === 'turn.steered') {
      this.#steers.push(data.text);
      if (!this.#message) this.flush();
    } else if (type === 'message.discarded' && data.messageId === this.#message?.id) {
      if (this.#message.stream.hasPrinted) this.#progress(BROKE_OFF);
      this.#message = undefined;
      this.flush();
    } else if (type === 'message.completed') {
      if (data.messageId === this.#message?.id) this.flush();
    } else if (type === 'tool.started' || type === 'request.created' || isTerminal(event)) this.flush();
  }

  #blocks(lines: string[]): void {
    this.#screen.printPainted(this.#last ? ['', ...lines] : lines);
    this.#last = { kind: 'message' };
  }

  #progress(line: Span): void {
    if (this.#last?.kind === 'message') this.#screen.note('');
    this.#last = { kind: 'progress' };
    this.#screen.note(...line);
  }

  #output({ toolCallId, output, isError }: ReinsEvent<'tool.completed'>['data']): void {
    const isApart = this.#last?.callId !== toolCallId;
    if (isApart && (output.trim() || isError)) this.#progress([`• ${this.#commands.get(toolCallId)}`, 'cyan']);
    this.#commands.delete(toolCallId);
    // A progress bar draws each state over the one before.
    this.#excerpt(plainText(output.replace(/^.*\r(?=.)/gm, '')), () => 'dim');
    if (isError) this.#progress(['  ✗ failed', 'red']);
  }

  #excerpt(text: string, styleOf: (line: string) => Span[1]): void {
    const lines = text.trim() ? text.replace(/^\n+/, '').trimEnd().split('\n') : [];
    const width = (process.stderr.columns || 200) - 1;
    const show = (line: string): void =>
      this.#progress([clip(`  │ ${line.slice(0, width * 4).replaceAll('\t', '    ')}`, width), styleOf(line)]);
    const cut = lines.length - 2 * EDGE;
    const { seeAll } = this.#printing;
    for (const line of cut > 1 ? lines.slice(0, EDGE) : lines) show(line);
    if (cut <= 1) return;
    this.#progress([`  … ${cut} more lines${seeAll ? `: ${seeAll}` : ''}`, 'dim']);
    for (const line of lines.slice(-EDGE)) show(line);
  }
}
