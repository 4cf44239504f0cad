import { copyFile, mkdir, readdir, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Pi } from './pi-api.js';

/** A session's output goes once it has saved nothing for this long. */
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

/**
 * Moves the output that Pi saves to a folder of the session's. Pi writes it to the temporary folder, where it cannot be
 * told from another session's, and which a sandbox loses when the session sleeps.
 */
export function keepOutput(pi: Pi, folder: string): void {
  // The result of a command that timed out names the file only in its text, which the command could have written.
  const announced = new Map<string, string>();
  pi.on('tool_execution_update', ({ toolCallId, partialResult }) => {
    const path = partialResult?.details?.fullOutputPath;
    if (path) announced.set(toolCallId, path);
  });
  pi.on('tool_result', async ({ toolCallId, content, details }) => {
    const from = details?.fullOutputPath ?? announced.get(toolCallId);
    announced.delete(toolCallId);
    const to = typeof from === 'string' && (await move(from, folder).catch(() => undefined));
    if (!to) return undefined;
    return {
      content: content.map((part) => (part.text ? { ...part, text: part.text.replaceAll(from, () => to) } : part)),
      details: { ...details, fullOutputPath: to },
    };
  });
}

/** The two folders may be on different file systems. */
async function move(file: string, folder: string): Promise<string> {
  const path = join(folder, basename(file));
  const isFirst = await mkdir(folder, { recursive: true, mode: 0o700 });
  await copyFile(file, path);
  await rm(file);
  if (isFirst) await removeOld(dirname(folder)).catch(() => {});
  return path;
}

async function removeOld(parent: string): Promise<void> {
  for (const name of await readdir(parent)) {
    const folder = join(parent, name);
    if (Date.now() - (await stat(folder)).mtimeMs > KEPT_MS) await rm(folder, { recursive: true, force: true });
  }
}
