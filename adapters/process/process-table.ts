import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { promisify } from 'node:util';
import { lendSpares, withSpares } from './descriptors.js';
import { marksIn } from './marker.js';

/** A living process. `pid` and `start` together identify it, as a pid alone may be reused. */
export interface ProcessEntry {
  pid: number;
  parent: number;
  /** The pid of the leader of its session or, where `ps` is the source, of its process group. */
  group: number;
  /** When it started, on the clock of `tableTime`. */
  start: number;
  /** The markers in its environment, each as `marker=value`. */
  marks: readonly string[];
}

/** The living processes of the machine, indexed so that many trees can share one scan cheaply. */
export interface ProcessTable {
  byPid: ReadonlyMap<number, ProcessEntry>;
  /** Under the pid of their parent, and under that of their group. */
  byElder: ReadonlyMap<number, readonly ProcessEntry[]>;
  /** Under each `marker=value` that they carry, and under the bare marker. */
  byMark: ReadonlyMap<string, readonly ProcessEntry[]>;
}

const HAS_PROC = process.platform === 'linux';
/** How long a scan may hold the event loop at a time. */
const SLICE_MS = 4;
const MAX_LISTINGS = 5;
/** The codes for a process that has gone, or that is not ours to look at. */
const OUT_OF_SIGHT = new Set(['ENOENT', 'ESRCH', 'EACCES', 'EPERM']);

let lastScan: Promise<unknown> = Promise.resolve();
let nextScan: Promise<ProcessTable> | undefined;

/** The table from a scan that begins after this call. All who wait at the same time share one scan. */
export function readProcessTable(): Promise<ProcessTable> {
  nextScan ??= lastScan.then(async () => {
    await setImmediate();
    nextScan = undefined;
    const scan = HAS_PROC ? scanProc() : scanPs();
    lastScan = scan.catch(() => {});
    return toTable(await scan);
  });
  return nextScan;
}

/** The present on the clock of start times: hundredths of a second since boot on Linux, else the epoch's ms. */
export function tableTime(): number {
  return HAS_PROC ? Math.round(uptime() * 100) : Date.now();
}

/** Gives a test for the processes that start from now on. `ps` has times in whole seconds, so there it notes those that run. */
export async function startingFromNow(): Promise<(entry: ProcessEntry) => boolean> {
  const now = tableTime();
  if (HAS_PROC) return ({ start }) => start >= now;
  // A `ps` that adds a process's age to the time of the boot may round both down.
  const since = now - 2_000;
  const running = await readProcessTable().then(
    ({ byPid }) => [...byPid.values()].flatMap(({ pid, start }) => (start >= since ? pid : [])),
    (): number[] => [],
  );
  return ({ pid, start }) => start >= since && !running.includes(pid);
}

/** Whether the pid still names the process that was scanned. Without `/proc`, the scan is the latest word. */
export function isCurrent({ pid, start }: ProcessEntry): boolean {
  return !HAS_PROC || readStat(pid)?.start === start;
}

function toTable(entries: readonly ProcessEntry[]): ProcessTable {
  return {
    byPid: new Map(entries.map((entry) => [entry.pid, entry])),
    byElder: indexBy(entries, ({ parent, group }) => [parent, group]),
    byMark: indexBy(entries, ({ marks }) => marks.flatMap((mark) => [mark, mark.slice(0, mark.indexOf('='))])),
  };
}

function indexBy<K>(entries: readonly ProcessEntry[], keysOf: (entry: ProcessEntry) => K[]): Map<K, ProcessEntry[]> {
  const index = new Map<K, ProcessEntry[]>();
  for (const entry of entries) {
    for (const key of keysOf(entry)) {
      const listed = index.get(key);
      if (listed) listed.push(entry);
      else index.set(key, [entry]);
    }
  }
  return index;
}

async function scanProc(): Promise<ProcessEntry[]> {
  const entries: ProcessEntry[] = [];
  const seen = new Set<number>();
  let sliceEnd = performance.now() + SLICE_MS;
  // A process may fork and exit between the listing and its turn, so list again until nothing is new.
  for (let listing = 0; listing < MAX_LISTINGS; listing++) {
    const pids = withSpares(() => readdirSync('/proc'))
      .map(Number)
      .filter((pid) => pid > 0 && !seen.has(pid));
    if (pids.length === 0) break;
    for (const pid of pids) {
      seen.add(pid);
      const stat = readStat(pid);
      if (stat) entries.push({ ...stat, marks: marksIn(readProcFile(pid, 'environ')) });
      if (performance.now() < sliceEnd) continue;
      await setImmediate();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
  return entries;
}

function readStat(pid: number): Omit<ProcessEntry, 'marks'> | undefined {
  const stat = readProcFile(pid, 'stat');
  if (stat === '') return undefined;
  // The program's name comes before these fields, and may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent, session, threads, start] = [0, 1, 3, 17, 19].map((index) => fields[index]);
  // A process whose first thread has exited shows as a zombie while its other threads run.
  if ((state === 'Z' || state === 'X') && Number(threads) <= 1) return undefined;
  return { pid, parent: Number(parent), group: Number(session), start: Number(start) };
}

function readProcFile(pid: number, name: string): string {
  try {
    return withSpares(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'));
  } catch (error) {
    if (OUT_OF_SIGHT.has((error as NodeJS.ErrnoException).code ?? '')) return '';
    throw error;
  }
}

async function scanPs(): Promise<ProcessEntry[]> {
  // By POSIX, all that follows `=` is one column's heading.
  const args = [
    '-axwwE',
    ...['pid', 'ppid', 'pgid', 'state', 'lstart', 'command'].flatMap((name) => ['-o', `${name}=`]),
  ];
  const options = { env: { LC_ALL: 'C', TZ: 'UTC' }, maxBuffer: Number.POSITIVE_INFINITY };
  const listing = lendSpares(() => promisify(execFile)('/bin/ps', args, options));
  // Its pipes may have kept some of the spares.
  const { stdout } = await listing.finally(() => lendSpares(() => {}));
  const entries: ProcessEntry[] = [];
  // A dot would stop at the carriage returns in `GPG_TTY`, and miss a marker that follows.
  for (const row of stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(\w+ \w+ +\d+ [\d:]+ \d+) ([^\n]*)/gm)) {
    const [, pid, parent, group, start, command = ''] = row;
    entries.push({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      start: Date.parse(`${start} UTC`),
      marks: marksIn(command),
    });
  }
  return entries;
}
