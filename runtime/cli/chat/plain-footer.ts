import type { Screen } from '../screen.js';
import type { Footer, FooterContent, Input } from './footer.js';

/** The input on a terminal that cannot move its cursor, or has no known width. It only adds to what it has written. */
export class PlainFooter implements Footer {
  readonly #screen: Screen;
  readonly #content: () => FooterContent;
  #drawn = '';
  #notes = '';
  #drawing?: NodeJS.Immediate;

  constructor(screen: Screen, content: () => FooterContent) {
    this.#screen = screen;
    this.#content = content;
  }

  show(): void {}

  erase(): boolean {
    if (this.#drawn) process.stderr.write('\n');
    this.#drawn = '';
    this.refresh();
    return false;
  }

  refresh(): void {
    this.#drawing ??= setImmediate(() => {
      const { notes, input, isTheirTurn } = this.#content();
      const lines = notes.map(([text]) => text);
      for (const line of lines) if (!this.#notes.includes(line)) this.#screen.note(line);
      this.#notes = lines.join('\n');
      if (isTheirTurn) this.#draw(input);
      this.#drawing = undefined;
    });
  }

  keep(input: Input): void {
    this.#draw(input);
    this.erase();
  }

  drop(input: Input): void {
    this.keep(input);
  }

  close(): void {
    this.erase();
    clearImmediate(this.#drawing);
  }

  #draw({ prompt, text }: Input): void {
    const [was, now] = [this.#drawn, prompt + text];
    if (!was) this.#screen.finishLine();
    if (now.startsWith(was)) process.stderr.write(now.slice(was.length));
    else process.stderr.write(now === was.slice(0, -1) && !was.endsWith('\n') ? '\b \b' : `\n${now}`);
    this.#drawn = now;
  }
}
