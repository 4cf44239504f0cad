import { closeSync, openSync } from 'node:fs';
import { devNull } from 'node:os';
import { ReinsError } from '../../machines/contract/index.js';

/** A first launch loads modules, many files at once, and Node never tries a module again that it has failed to load. */
const LAUNCH_NEEDS = 64;
/** Enough to start `ps`. */
const SPARES = 8;

const spares: number[] = [];
let keepers = 0;

/** Throws `launch_failed` unless this process can open enough files to launch an agent. */
export function requireDescriptors(): void {
  const opened: number[] = [];
  fill(opened, LAUNCH_NEEDS);
  const free = opened.length;
  drain(opened);
  if (free === LAUNCH_NEEDS) return;
  throw new ReinsError(
    'launch_failed',
    `This program has too many open files (EMFILE): starting a program needs ${LAUNCH_NEEDS} free descriptors, and it has ${free}. ` +
      'Close some sessions or files, or raise the limit (ulimit -n).',
    { retryable: true },
  );
}

/** Holds some descriptors back for `withSpares`, until the returned function is called. */
export function keepSpares(): () => void {
  keepers++;
  fill(spares, SPARES);
  return () => {
    if (--keepers === 0) drain(spares);
  };
}

/** Runs synchronous work, and runs it again with the spares if it found no descriptor free. */
export function withSpares<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!isOutOfDescriptors(error)) throw error;
    return lendSpares(work);
  }
}

/** Frees the spares for synchronous work, and takes back as many as it leaves. */
export function lendSpares<T>(work: () => T): T {
  drain(spares);
  try {
    return work();
  } finally {
    if (keepers > 0) fill(spares, SPARES);
  }
}

/** Whether an error says that the process, or the system, can open no more files. */
export function isOutOfDescriptors(error: unknown): boolean {
  return ['EMFILE', 'ENFILE'].includes((error as NodeJS.ErrnoException).code ?? '');
}

function fill(descriptors: number[], count: number): void {
  try {
    while (descriptors.length < count) descriptors.push(openSync(devNull, 'r'));
  } catch (error) {
    if (!isOutOfDescriptors(error)) throw error;
  }
}

function drain(descriptors: number[]): void {
  for (const descriptor of descriptors.splice(0)) closeSync(descriptor);
}
