import { createInterface } from 'node:readline';
import { CLEAR_LINE } from '../spinner.js';
import type { Context } from '../with-runtime.js';

const PROMPT = '> ';
const GOES_ON = '… ';
/** The terminal then marks a paste, whose line ends would otherwise each send a prompt. */
const MARK_PASTES = { on: '\x1b[?2004h', off: '\x1b[?2004l' };

/** What one prompt leaves for the next: the lines so far, and a line that was begun early. */
interface Memory {
  history: string[];
  draft: string;
}

/** The prompts of a chat, until the person leaves or stdin ends. Without a terminal, each line is one. */
export async function* readPrompts(context: Context): AsyncGenerator<string> {
  const { screen, stop } = context;
  if (!screen.canAsk) {
    const lines = createInterface({ input: process.stdin, signal: stop.cancel });
    try {
      for await (const line of lines) if (line.trim()) yield line.trim();
    } finally {
      lines.close();
    }
    return;
  }
  const memory: Memory = { history: [], draft: '' };
  while (!stop.cancel.aborted && process.stdin.readable) {
    const text = await readPrompt(context, memory);
    if (text === undefined) return;
    if (text.trim()) yield text.trim();
  }
}

/** Reads one prompt, which a paste or a final backslash carries over several lines. */
function readPrompt({ screen, stop }: Context, memory: Memory): Promise<string | undefined> {
  const { stdin, stderr } = process;
  const editor = createInterface({ input: stdin, output: stderr, history: memory.history, signal: stop.cancel });
  const lines: string[] = [];
  let isPasting = false;
  let text: string | undefined;
  const ask = (prompt: string): void => {
    editor.setPrompt(prompt);
    editor.prompt();
  };
  const onKey = (_: unknown, { name }: { name?: string }): void => {
    if (name?.startsWith('paste-')) isPasting = name === 'paste-start';
  };
  const finish = (): void => {
    text = lines.join('\n');
    memory.draft = editor.line;
    // The next prompt shows it.
    if (memory.draft) stderr.write(CLEAR_LINE);
    editor.close();
  };
  stdin.on('keypress', onKey);
  editor.on('history', (history) => (memory.history = history));
  editor.on('line', (line) => {
    const goesOn = isPasting || line.endsWith('\\');
    lines.push(goesOn && !isPasting ? line.slice(0, -1) : line);
    if (goesOn) ask(GOES_ON);
    // Lines that were typed during a turn arrive together, and closing now would lose all but the first.
    else setImmediate(finish);
  });
  editor.on('SIGINT', () => {
    if (editor.line !== '' || lines.length > 0) text = '';
    memory.draft = '';
    editor.write(null, { ctrl: true, name: 'e' });
    screen.leaveUnfinished();
    editor.close();
  });
  editor.on('SIGCONT', () => editor.prompt());
  editor.on('error', () => editor.close());
  return new Promise((resolve) => {
    editor.once('close', () => {
      stdin.off('keypress', onKey);
      stderr.write(MARK_PASTES.off);
      if (text === undefined) screen.leaveUnfinished();
      screen.finishLine();
      resolve(text);
    });
    stderr.write(MARK_PASTES.on);
    ask(PROMPT);
    editor.write(memory.draft);
  });
}
