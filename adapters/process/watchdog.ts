import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import reaper from '#embedded/reaper';
import { ReinsError } from '../../machines/contract/index.js';
import { type CleanupTarget, encodeTarget, TARGET_PREFIX } from './cleanup-targets.js';
import { keepSpares } from './descriptors.js';
import { newMarker, outerMarkers } from './marker.js';

const RETRY_MS = 1_000;

/** Keeps each target in a variable. The pipe ends only when the host does, and the shell then becomes the reaper. */
const SCRIPT = `trap '' HUP INT TERM
while read -r name value; do
  if [ -n "$value" ]; then export "$name=$value"; else unset "$name"; fi
done
exec "$1" --input-type=module --eval "$REAPER" "$2"`;

/** A shell, in a session of its own, that outlives the host to clean up after it. It never keeps the host alive. */
export class Watchdog {
  /** The variable that marks the processes it guards. */
  readonly marker = newMarker();
  readonly #targets = new Map<string, string>();
  #lastId = 0;
  #shell: ChildProcess | undefined;
  #closed = false;
  #dropSpares?: () => void;

  /** Puts the watchdog in place, unless it is already. Throws `launch_failed` if it cannot. */
  start(): void {
    if (this.#shell || this.#closed) return;
    // What it guards must be found and ended, however many files the host has open by then.
    this.#dropSpares ??= keepSpares();
    const shell = this.#spawnShell();
    this.#shell = shell;
    shell.unref();
    // A write fails only if the shell has died, and its successor gets every target.
    (shell.stdin as Socket).on('error', () => {}).unref();
    shell.once('exit', (_code, signal) => {
      this.#shell = undefined;
      if (signal) this.#restart();
      else this.#restartLater();
    });
  }

  /** A number that no other target or marked program of this watchdog has. */
  newId(): number {
    return ++this.#lastId;
  }

  /** Adds a target, or replaces the one under that id. */
  guard(id: number, target: CleanupTarget): void {
    const value = encodeTarget(target);
    this.#targets.set(TARGET_PREFIX + id, value);
    this.#shell?.stdin?.write(`${TARGET_PREFIX}${id} ${value}\n`);
  }

  /** Drops a target that has been cleared away. */
  release(id: number): void {
    this.#targets.delete(TARGET_PREFIX + id);
    this.#shell?.stdin?.write(`${TARGET_PREFIX}${id}\n`);
  }

  /** Ends the watchdog without running the reaper. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#dropSpares?.();
    this.#dropSpares = undefined;
    const shell = this.#shell;
    if (!shell) return;
    shell.ref();
    await new Promise((resolve) => shell.once('exit', resolve).kill('SIGKILL'));
  }

  #spawnShell(): ChildProcess {
    const shell = spawn('/bin/sh', ['-c', SCRIPT, 'reins-watchdog', process.execPath, this.marker], {
      cwd: '/',
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: {
        ...outerMarkers(),
        ...Object.fromEntries(this.#targets),
        REAPER: reaper['reaper.mjs'],
        // Under Electron, `execPath` is the application, and would otherwise open it again.
        ELECTRON_RUN_AS_NODE: '1',
        LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH,
      },
    }).on('error', () => {});
    if (shell.pid !== undefined) return shell;
    throw new ReinsError(
      'launch_failed',
      'Could not start /bin/sh as the watchdog that ends agents if this program dies. ' +
        'Check that it exists, and the limits on processes and open files.',
    );
  }

  #restart(): void {
    try {
      this.start();
    } catch {
      this.#restartLater();
    }
  }

  #restartLater(): void {
    setTimeout(() => this.#restart(), RETRY_MS).unref();
  }
}
