import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { execa } from 'execa';
import { requireDescriptors } from './descriptors.js';

let loading: Promise<typeof execa> | undefined;

/** Loads execa on its first use, as that takes long. */
export async function loadExeca(): Promise<typeof execa> {
  if (!loading) requireDescriptors();
  loading ??= import('execa').then((module) => module.execa);
  return loading;
}

/**
 * Makes a call of execa. If that throws, it gives the cause in place of the subprocess. With no descriptor for the
 * pipes, execa throws before it listens to the child, whose `error` event would then end the host.
 */
export function catchSpawn<Subprocess>(
  call: () => Subprocess,
): { subprocess: Subprocess } | { cause: Promise<unknown> } {
  let child: ChildProcess | undefined;
  const note = (message: unknown): void => {
    child = (message as { process: ChildProcess }).process;
  };
  subscribe('child_process', note);
  try {
    return { subprocess: call() };
  } catch (error) {
    // Node emits the error in the next tick, which comes before any immediate.
    const cause = new Promise((resolve) => {
      child?.once('error', resolve);
      setImmediate(resolve, error);
    });
    return { cause };
  } finally {
    unsubscribe('child_process', note);
  }
}
