import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { outerMarkers } from './marker.js';
import { tableTime } from './process-table.js';
import type { Watchdog } from './watchdog.js';

/** The reaper's SIGTERM must reach the program before its input ends, so this waits for the SIGKILL. */
const SCRIPT = `trap '' HUP INT TERM; exec sleep 2147483647`;

/** The part of a pipe's handle that Node's own streams use to set its mode. */
interface Pipe {
  _handle?: { setBlocking(blocking: boolean): void };
}

/**
 * Keeps a copy of the host's end of a program's stdin in another process, for as long as the program runs. The host's
 * death then does not end that input. `end()` still does, as it shuts the socket down for every copy.
 */
export function holdInput(child: ChildProcessWithoutNullStreams, watchdog: Watchdog): void {
  const id = watchdog.newId();
  const holder = spawn('/bin/sh', ['-c', SCRIPT], {
    cwd: '/',
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', child.stdin],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}`, ...outerMarkers(), [watchdog.marker]: String(id) },
  });
  // On macOS, handing a descriptor on makes it blocking for the host too.
  (child.stdin as Pipe)._handle?.setBlocking(false);
  // Nor does `ps` there show the marker in a system program's environment.
  if (holder.pid !== undefined) watchdog.guard(id, { leader: { pid: holder.pid, startedBy: tableTime() } });
  holder.once('exit', () => watchdog.release(id));
  holder.unref();
  holder.on('error', ({ message }) => {
    process.emitWarning(
      `Agent ${child.pid} may call its model once more if this program dies: ${message}`,
      'ReinsWarning',
    );
  });
  child.once('exit', () => holder.pid !== undefined && holder.kill('SIGKILL'));
}
