import { randomBytes } from 'node:crypto';
import { type Files, type OwnedProcess, ReinsError } from '../../machines/contract/index.js';
import { PendingCalls } from '../shared/pending-calls.js';
import { CONTROL_SCRIPT, NOTHING } from './control-script.js';
import type { Ran, Variables } from './executor.js';
import { quote } from './shell-words.js';

/** Starts a `sh` where the agent runs, whose stdout goes to `onLine`. */
type StartShell = (onLine: (line: string) => void) => Promise<OwnedProcess>;

/** What the shell says of itself. */
export interface ShellInfo {
  /** A private folder, which it removes when the connection ends. */
  temp: string;
  env: Variables;
}

const BEATS_PER_TIMEOUT = 4;

/** A shell in a sandbox or on another machine. It does one operation at a time, and cleans up when the host is gone. */
export class ControlShell {
  /** The variable that marks the programs which are started beside this shell. */
  readonly mark = `AGENT_REINS_SHELL_${randomBytes(12).toString('hex').toUpperCase()}`;
  readonly files: Files = filesOf(this);
  /** Resolves when the shell has ended. */
  readonly ended: Promise<ReinsError>;
  readonly #shell: Promise<OwnedProcess>;
  readonly #calls = new PendingCalls<Ran>();
  #lastId = 0;

  constructor(start: StartShell) {
    this.#shell = start((line) => this.#receive(line));
    this.ended = this.#shell.then(
      ({ ended }) => ended,
      (error: ReinsError) => error,
    );
    void this.ended.then((error) => this.#calls.rejectAll(error));
  }

  /** With a `lostAfterMs`, the shell also ends the programs that have its mark, and does so when it hears nothing for that long. */
  async open(lostAfterMs = 0): Promise<ShellInfo> {
    await this.#send(`mark=${this.mark}\n${CONTROL_SCRIPT}\nopen_shell ${Math.ceil(lostAfterMs / 1000)}`);
    const [temp = '', ...entries] = (await this.ask('describe')).split('\0');
    if (lostAfterMs > 0) {
      const beat = (): void => void this.#send(': > "$temp/heard"').catch(() => {});
      const beats = setInterval(beat, lostAfterMs / BEATS_PER_TIMEOUT).unref();
      void this.ended.then(() => clearInterval(beats));
    }
    const pairs = entries.flatMap((entry) => {
      const [, name, value] = /^([A-Za-z_]\w*)=(.*)$/s.exec(entry) ?? [];
      return name ? [[name, value]] : [];
    });
    return { temp, env: Object.fromEntries(pairs) };
  }

  /** Runs a program, or a function of the script. */
  run(...words: readonly (string | number)[]): Promise<Ran> {
    const id = String(++this.#lastId);
    return this.#calls.call(id, async () => this.#send(`serve ${id} ${quote(...words)}`));
  }

  /** The output of an operation that has to succeed. */
  async ask(...words: readonly (string | number)[]): Promise<string> {
    return (await this.find(...words)) ?? '';
  }

  /** The output of an operation, or undefined if it found nothing. */
  async find(...words: readonly (string | number)[]): Promise<string | undefined> {
    const { code, stdout, stderr } = await this.run(...words);
    if (code !== 0 && code !== NOTHING) throw new Error(stderr.trim() || `${words[0]} exited with ${code}`);
    return code === 0 ? stdout : undefined;
  }

  async removeAtEnd(path: string): Promise<void> {
    await this.ask('eval', `printf '%s\\n' ${quote(`rm -f ${quote(path)}`)} >> "$temp/undo"`);
  }

  /** Resolves when the shell has cleaned up, or cannot be heard from. */
  async close(): Promise<void> {
    await this.#send('exit').catch(() => {});
    await this.ended;
  }

  /** The braces keep a line that is cut off from running. */
  async #send(commands: string): Promise<void> {
    await (await this.#shell).write(`{ ${commands}\n}`);
  }

  /** Any other line is from a login script. */
  #receive(line: string): void {
    const [mark, id = '', code, ...outputs] = line.split(' ');
    if (mark !== this.mark || outputs.length !== 2) return;
    const [stdout = '', stderr = ''] = outputs.map((output) => Buffer.from(output, 'base64').toString());
    this.#calls.resolve(id, { code: Number(code), stdout, stderr });
  }
}

/** The error for a control shell that did not open. */
export function unreachable(what: string, cause: unknown): ReinsError {
  if (cause instanceof ReinsError && cause.code !== 'crashed') return cause;
  return new ReinsError('launch_failed', `${what}: ${(cause as Error).message}`, { cause });
}

function filesOf(shell: ControlShell): Files {
  const act = async (...words: string[]): Promise<void> => void (await shell.ask(...words));
  const umaskFor = (mode: number): string => (mode & 0o044 ? '' : '077');
  return {
    typeOf: (path) => shell.find('type_of', path) as ReturnType<Files['typeOf']>,
    read: (path, maxBytes = Number.MAX_SAFE_INTEGER) => shell.find('read_file', path, maxBytes),
    async readBytes(path, start, length) {
      const encoded = await shell.find('read_bytes', path, start, length);
      return encoded === undefined ? undefined : Buffer.from(encoded, 'base64');
    },
    list: async (path) => (await shell.ask('list', path)).split('/').slice(0, -1),
    realPath: (path) => shell.ask('real_path', path),
    write: (path, data, mode = 0o600) =>
      act('write_file', path, Buffer.from(data).toString('base64'), umaskFor(mode), mode & 0o100 ? 'x' : ''),
    makeFolder: (path, mode = 0o700) => act('make_folder', path, umaskFor(mode)),
    link: (target, path) => act('ln', '-s', '--', target, path),
    remove: (path) => act('rm', '-rf', path),
    removeIfEmpty: async (path) => void (await shell.run('rmdir', path)),
  };
}
