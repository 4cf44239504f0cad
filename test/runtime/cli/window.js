import { EventEmitter, once } from 'node:events';
import xterm from '@xterm/headless';
import { onTestFailed } from 'vitest';

/** Starts `reins` on a pseudo-terminal, whose output a terminal emulator draws. `screen()` is what a person could scroll through. */
export function inWindow(host, args, { columns = 80, ...options } = {}) {
  const run = host.reins(args, { terminal: true, columns, ...options });
  const terminal = new xterm.Terminal({ cols: columns, rows: 24, allowProposedApi: true, logLevel: 'off' });
  const changes = new EventEmitter();
  run.child.stdout.on('data', (text) => terminal.write(text, () => changes.emit('drawn')));
  const done = run.done.then((result) => new Promise((resolve) => terminal.write('', () => resolve(result))));
  const screen = () => {
    const { active } = terminal.buffer;
    const rows = Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString().trimEnd());
    return rows.join('\n').trimEnd();
  };
  onTestFailed(() => console.log(screen()));
  /** Resolves once the screen matches. */
  const shows = async (pattern) => {
    while (!(pattern.test?.(screen()) ?? screen().includes(pattern))) {
      const ended = await Promise.race([once(changes, 'drawn').then(() => false), done]);
      if (ended) throw new Error(`The program ended without showing ${pattern}:\n${screen()}`);
    }
  };
  /** Takes steps, each of which waits for something on the screen and then types. */
  const play = async (...steps) => {
    for (const [pattern, keys] of steps) {
      await shows(pattern);
      run.type(keys);
    }
  };
  return { ...run, done, screen, shows, play };
}
