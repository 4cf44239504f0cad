import { join } from 'node:path';
import type { AgentHost } from '../../../machines/contract/index.js';

const SYSTEM_PATH = 'PATH=/usr/bin:/bin:/run/current-system/sw/bin';
const READY = 'ready';

/** Our end. Opened for reading too, `down` does not wait for the other end, and so neither does a close. */
const NEAR_END = `${SYSTEM_PATH}; cd "$1" && mkfifo up down || exit; echo ${READY}; cat up & exec cat 1<>down`;

const FAR_END = `#!/bin/sh\n${SYSTEM_PATH}; cd "\${0%/*}" || exit; cat down & exec cat >up\n`;

/** A program for an agent to start, whose input and output are ours. */
interface Pipes {
  program: string;
  write(line: string): Promise<void>;
}

/** Makes one from named pipes, which need no port and work on every executor. The session is lost if it ends. */
export async function openPipes(host: AgentHost, onLine: (line: string) => void): Promise<Pipes> {
  const folder = await host.tempDir();
  const program = join(folder, 'codex');
  await host.files.write(program, FAR_END, 0o700);
  let onReady: () => void;
  const ready = new Promise<void>((resolve) => (onReady = resolve));
  const near = await host.spawn({
    command: '/bin/sh',
    args: ['-c', NEAR_END, 'sh', folder],
    env: {},
    onLine: (line) => (line === READY ? onReady() : onLine(line)),
  });
  const failure = await Promise.race([ready, near.ended]);
  if (failure) throw failure;
  void near.ended.then((error) => host.lost(error));
  return { program, write: (line) => near.write(line) };
}
