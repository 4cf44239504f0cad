import { EventEmitter, once } from 'node:events';
import type { Key } from 'node:readline';
import { type Actor, createActor, waitFor } from 'xstate';
import { type FocusEvent, focusMachine } from '../../../machines/index.js';
import type { Turn } from '../../index.js';
import type { Keyboard, ReadLine } from '../asking/read-line.js';
import { canLayOut, type Span } from '../screen.js';
import type { Context } from '../with-runtime.js';
import { type Footer, type FooterContent, type Input, LiveFooter } from './footer.js';
import { isCommand, KEYS, LEAVE } from './help.js';
import { readKeys } from './keys.js';
import { LineEditor } from './line-editor.js';
import { Outbox } from './outbox.js';
import { PlainFooter } from './plain-footer.js';

const PROMPT = '> ';
const SURE = 'Press Ctrl-C again to leave.';
const CANCELLING = 'Cancelling. Ctrl-C now closes the agent.';
const DRAFT_FIRST = 'To answer, first send this line (Enter) or drop it (Ctrl-C).';

/** The keyboard of a chat, from its start to its end: the person can type at any time, and nothing typed is lost. */
export class Composer implements Keyboard {
  readonly #outbox = new Outbox(
    () => this.#notify('message'),
    (text) => {
      this.#context.screen.explain('! The agent may not have got your message. Enter sends it again.', 'yellow');
      this.#restore(text);
    },
    (texts) => this.#restore(...texts),
  );
  #preview?: () => string[];
  readonly #context: Context;
  readonly #message = new LineEditor();
  readonly #answer = new LineEditor();
  readonly #focus: Actor<typeof focusMachine> = createActor(focusMachine);
  /** `prompts` listens for `message`, and a request for `answer`. */
  readonly #events = new EventEmitter();
  readonly #footer: Footer;
  readonly #stopReading: () => void;
  #question = '';
  #hint?: string;

  constructor(context: Context) {
    const { screen, stop } = context;
    this.#context = context;
    this.#footer = new (canLayOut(process.stderr) ? LiveFooter : PlainFooter)(screen, () => this.#content());
    screen.pin(this.#footer);
    this.#focus.start();
    const typing =
      <Args extends unknown[]>(act: (...args: Args) => void) =>
      (...args: Args): void => {
        act(...args);
        this.#noteDraft('typed');
      };
    this.#stopReading = readKeys({
      press: typing((key: Key) => this.#press(key)),
      paste: typing((text: string) => this.#editor.insert(text)),
      enter: typing(() => this.#enter()),
      breakLine: typing(() => this.#editor.breakLine()),
      end: () => stop.hangUp(),
      suspend: () => this.#footer.erase(),
      resume: () => this.#footer.refresh(),
    });
  }

  /** The person's prompts, until they leave. Each is shown as it is given out. */
  async *prompts(): AsyncGenerator<string> {
    const { stop } = this.#context;
    while (!stop.cancel.aborted) {
      const text = this.#outbox.takeFirst();
      if (text === LEAVE) return;
      if (text === undefined) {
        this.#footer.refresh();
        await once(this.#events, 'message', { signal: stop.cancel }).catch(() => {});
      } else {
        this.#footer.keep({ prompt: PROMPT, text, cursor: 0 });
        yield text;
      }
    }
  }

  /** Adds earlier prompts to those that Up goes through. */
  remember(prompts: string[]): void {
    for (const prompt of prompts) this.#message.remember(prompt);
  }

  /** Lets the person steer a turn. `preview` gives the rows of the message that its agent is still writing. */
  follow(turn: Turn, preview: () => string[]): void {
    this.#outbox.turn = turn;
    this.#preview = preview;
  }

  /** Resolves once the steers that came too late for the turn are queued. */
  unfollow(): Promise<void> {
    this.#outbox.turn = undefined;
    return this.#outbox.settled();
  }

  /** Puts what is queued back in the input, and steers no more. Only a cancel withdraws a wish to leave. */
  takeBack(): void {
    const queued = this.#outbox.takeAll();
    this.#outbox.turn = undefined;
    this.#restore(...queued);
    if (queued.includes(LEAVE) && !this.#context.stop.cancel.aborted) this.#outbox.queue(LEAVE);
  }

  /** Puts messages back in the input, before what is there. */
  #restore(...texts: string[]): void {
    const all = [...texts.filter((text) => text !== LEAVE), this.#message.text];
    this.#message.replace(all.filter(Boolean).join('\n'));
    this.#noteDraft('restored');
  }

  #noteDraft(type: 'typed' | 'restored'): void {
    this.#tell({ type, hasDraft: this.#message.text !== '' });
    this.#footer.refresh();
  }

  /** A request or a steer may be settled after the chat has closed. */
  #tell(event: FocusEvent): void {
    if (this.#focus.getSnapshot().status === 'active') this.#focus.send(event);
  }

  async lend<Result>(signal: AbortSignal, ask: (read: ReadLine) => Promise<Result>): Promise<Result> {
    this.#tell({ type: 'asked' });
    try {
      return await ask((prompt, refused) => this.#read(prompt, refused, signal));
    } finally {
      this.#tell({ type: 'released' });
      this.#restore(this.#answer.replace());
    }
  }

  close(): void {
    this.#stopReading();
    this.#tell({ type: 'close' });
    this.#footer.close();
    this.#context.screen.pin();
    const unsent = [...this.#outbox.takeAll(), this.#message.text].filter((text) => text && text !== LEAVE);
    for (const text of unsent) this.#context.screen.note(`Not sent: ${text}`, 'yellow');
  }

  async #read(prompt: string, refused: string | undefined, signal: AbortSignal): Promise<string | undefined> {
    // More than one word was hardly meant as an answer.
    if (refused && /\s/.test(refused)) {
      this.#restore(refused);
      this.#context.screen.explain('That is no answer. It is kept as your next message.', 'dim');
    }
    this.#question = prompt;
    try {
      await waitFor(this.#focus, (focus) => focus.matches('answering'), { signal });
      this.#footer.refresh();
      return (await once(this.#events, 'answer', { signal }))[0];
    } catch (error) {
      if (!signal.aborted) throw error;
      return undefined;
    }
  }

  get #isAnswering(): boolean {
    return this.#focus.getSnapshot().matches('answering');
  }

  get #isWaiting(): boolean {
    return this.#focus.getSnapshot().matches('waiting');
  }

  get #isIdle(): boolean {
    return this.#events.listenerCount('message') > 0;
  }

  get #editor(): LineEditor {
    return this.#isAnswering ? this.#answer : this.#message;
  }

  get #input(): Input {
    const { text, cursor } = this.#editor;
    return { prompt: this.#isAnswering ? this.#question : PROMPT, text, cursor };
  }

  #content(): FooterContent {
    const isInTheWay = this.#isWaiting && this.#message.text !== '';
    const hint = this.#context.stop.cancel.aborted ? CANCELLING : isInTheWay ? DRAFT_FIRST : this.#hint;
    const notes = [...(this.#isAnswering ? [] : this.#outbox.notes), ...(hint ? [[hint, 'yellow'] as Span] : [])];
    return {
      preview: this.#preview?.() ?? [],
      notes,
      input: this.#input,
      isTheirTurn: this.#isIdle || this.#isAnswering || isInTheWay,
    };
  }

  #press(key: Key): void {
    const { stop } = this.#context;
    const name = `${key.ctrl ? 'ctrl-' : ''}${key.name}`;
    const isEmpty = this.#editor.text === '';
    const wasWarned = this.#hint === SURE;
    this.#hint = undefined;
    if (name === 'escape') {
      if (!this.#isIdle && !stop.cancel.aborted) stop.interrupt({ quietly: true });
    } else if (name === 'ctrl-c') {
      if (!isEmpty) this.#drop();
      else if (!this.#isIdle) stop.interrupt({ quietly: true });
      else if (wasWarned) this.#outbox.queue(LEAVE);
      else this.#hint = SURE;
    } else if (name === 'ctrl-d' && isEmpty) {
      if (this.#isAnswering) this.#respond(undefined);
      else this.#outbox.queue(LEAVE);
    } else if (name === 'tab' && !this.#isIdle && !this.#isAnswering) this.#send('queue');
    else if (name === 'tab') this.#editor.insert('\t');
    else {
      const queued = name === 'up' && isEmpty && !this.#isAnswering && this.#outbox.takeLast();
      if (queued) this.#restore(queued);
      else this.#editor.press(key);
    }
  }

  /** Up brings it back. */
  #drop(): void {
    this.#footer.drop?.(this.#input);
    this.#message.remember(this.#editor.replace());
  }

  #enter(): void {
    const { text, cursor } = this.#editor;
    this.#hint = undefined;
    if (text[cursor - 1] === '\\') this.#editor.breakLine();
    else if (this.#isAnswering) this.#respond(text.trim());
    else if (this.#isWaiting && text.length === 1) {
      // It was meant for the request, and would only puzzle the agent.
      this.#drop();
      this.#context.screen.explain(`"${text}" came before the question. Answer it again.`, 'yellow');
    } else this.#send('steer');
  }

  #respond(line: string | undefined): void {
    this.#footer.keep(this.#input);
    this.#answer.replace();
    this.#notify('answer', line);
  }

  #send(how: 'steer' | 'queue'): void {
    const text = this.#message.replace().trim();
    if (text === '') return;
    this.#message.remember(text);
    if (isCommand(text, 'help')) this.#context.screen.note(`${KEYS}\n`, 'dim');
    else if (isCommand(text, 'leave')) this.#outbox.queue(LEAVE);
    else this.#outbox[how](text);
  }

  #notify(event: 'message' | 'answer', line?: string): void {
    this.#events.emit(event, line);
    this.#footer.refresh();
  }
}
