import stringWidth from 'string-width';
import { paint, type Screen, type Span, type StatusLine } from '../screen.js';
import { FRAME_MS, spinnerLine } from '../spinner.js';
import { clip, summary } from '../terminal-text.js';

/** The text that is being typed. */
export interface Input {
  prompt: string;
  text: string;
  cursor: number;
}

/** What stands below the conversation. */
export interface FooterContent {
  /** The message that is still being written, already laid out. */
  preview: string[];
  notes: Span[];
  input: Input;
  /** Whether the chat waits for the person. If not, a terminal that cannot redraw shows nothing. */
  isTheirTurn: boolean;
}

/** A footer on a terminal of some kind. */
export interface Footer extends StatusLine {
  /** Draws it again, once the work of this moment is done. */
  refresh(): void;
  /** Leaves the input on the screen as a line of the conversation. */
  keep(input: Input): void;
  /** Is told of an input that the person gives up. */
  drop?(input: Input): void;
  close(): void;
}

const GOES_ON = '  ';

/** The last rows of the terminal: the open message, the spinner, what is queued and the input. Output goes in above it. */
export class LiveFooter implements Footer {
  readonly #screen: Screen;
  readonly #content: () => FooterContent;
  /** Whether it is shown while the agent works. It is not if another program writes our stdout to the same terminal. */
  readonly #isSteady: boolean;
  /** The widths of the rows that are drawn above the cursor, and the cursor's column. */
  #drawn?: { above: number[]; column: number };
  #status?: { label: string; since: number; timer: NodeJS.Timeout };
  #drawing?: NodeJS.Immediate;
  readonly #onResize = (): void => this.refresh();

  constructor(screen: Screen, content: () => FooterContent) {
    this.#screen = screen;
    this.#content = content;
    this.#isSteady = screen.isLive;
    process.stderr.on('resize', this.#onResize);
  }

  show(label: string | undefined, since: number): void {
    clearInterval(this.#status?.timer);
    this.#status = label ? { label, since, timer: setInterval(() => this.refresh(), FRAME_MS).unref() } : undefined;
    this.refresh();
  }

  erase(): boolean {
    process.stderr.write(this.#erasure());
    this.refresh();
    return false;
  }

  refresh(): void {
    this.#drawing ??= setImmediate(() => this.#draw());
  }

  keep({ prompt, text }: Input): void {
    this.#screen.note(prompt + text.replaceAll('\n', `\n${GOES_ON}`), 'bold');
  }

  close(): void {
    this.show(undefined, 0);
    this.erase();
    clearImmediate(this.#drawing);
    process.stderr.off('resize', this.#onResize);
  }

  /** A window that has narrowed has broken the rows that were drawn. */
  #erasure(): string {
    if (!this.#drawn) return '';
    const { columns } = process.stderr;
    const { above, column } = this.#drawn;
    const up = above.reduce((sum, width) => sum + Math.ceil((width || 1) / columns), Math.floor(column / columns));
    this.#drawn = undefined;
    return `\r${up ? `\x1b[${up}A` : ''}\x1b[J`;
  }

  #draw(): void {
    this.#drawing = undefined;
    const { stderr } = process;
    const { preview, notes, input, isTheirTurn } = this.#content();
    if (!isTheirTurn && !this.#isSteady) {
      stderr.write(this.#erasure());
      return;
    }
    const width = Math.max(stderr.columns - 1, 4);
    // Rows that scroll off the top can no longer be erased.
    const height = Math.max((stderr.rows || 24) - 1, 1);
    const status =
      this.#status && spinnerLine(this.#status.label, performance.now() - this.#status.since, 'Esc cancels');
    const remarks = [...(status ? [[status, 'dim'] as Span] : []), ...notes];
    const head = [...preview, ...remarks.map(([text, style]) => paint(stderr, [clip(summary(text), width), style]))];
    const { rows, row, column } = layOut(input, width);
    const first = Math.max(0, Math.min(row, rows.length - Math.ceil(height / 2)));
    const shown = rows.slice(first, first + Math.ceil(height / 2));
    const all = [...head, ...shown].slice(-height);
    const below = shown.length - 1 - (row - first);
    const back = `${below ? `\x1b[${below}A` : ''}\x1b[${column + 1}G`;
    stderr.write(this.#erasure() + all.join('\n') + back);
    this.#drawn = { above: all.slice(0, -1 - below).map((line) => stringWidth(line)), column };
  }
}

const segmenter = new Intl.Segmenter();

/** A long paste is laid out only around the cursor, since this runs for each frame. */
const AROUND_CURSOR = 4000;

/** An input as rows of at most some columns, and the cursor's place in them. */
function layOut({ prompt, text, cursor }: Input, width: number): { rows: string[]; row: number; column: number } {
  const start = Math.max(0, cursor - AROUND_CURSOR);
  const whole = prompt + text.slice(start, cursor + AROUND_CURSOR);
  const rows = [''];
  let used = 0;
  let place: { row: number; column: number } | undefined;
  const breakRow = (): void => {
    rows.push(GOES_ON);
    used = GOES_ON.length;
  };
  for (const { segment, index } of segmenter.segment(whole)) {
    const shown = segment === '\t' ? '  ' : segment;
    const columns = shown >= ' ' && shown <= '~' && shown.length === 1 ? 1 : stringWidth(shown);
    if (used + columns > width) breakRow();
    if (index >= prompt.length + cursor - start) place ??= { row: rows.length - 1, column: used };
    if (segment === '\n') breakRow();
    else {
      rows[rows.length - 1] += shown;
      used += columns;
    }
  }
  return { rows, ...(place ?? { row: rows.length - 1, column: used }) };
}
