import { isAbsolute, join } from 'node:path';
import type { z } from 'zod';
import type { AgentEventData, AgentSettings, Files } from '../../machines/contract/index.js';
import { RpcError } from '../shared/json-rpc.js';
import { unifiedDiff } from '../shared/unified-diff.js';
import { readWorkspaceFile } from '../shared/workspace-file.js';
import { pathsWithin } from '../shared/workspace-paths.js';
import { RPC_CODES } from './failures.js';
import type { ReadRequest, WriteRequest } from './frames.js';

/** The umask narrows it, as for any file that the agent would make itself. */
const WORKSPACE_MODE = 0o666;

/** A write that has been checked and not yet made. */
interface PlannedWrite {
  change: AgentEventData['file.changed'];
  /** Rejects if the path no longer leads where it did. */
  apply(): Promise<void>;
}

/** The text that an agent asks for. Every mode allows a read in the workspace or a skill, and no other is served. */
export async function readText(
  files: Files,
  { path, line = 1, limit }: z.output<typeof ReadRequest>,
  { cwd, skills }: AgentSettings,
): Promise<string> {
  const folders = isAbsolute(path) ? skills.map(({ folder }) => folder) : [];
  const within = await Promise.all(folders.map((folder) => pathsWithin(files, folder, [path])));
  const root = folders.find((_, index) => within[index]) ?? cwd;
  const target = await locate(files, path, root);
  if (!(await files.typeOf(target)))
    throw new RpcError({ code: RPC_CODES.notFound, message: `Resource not found: ${path}` });
  const text = await readWorkspaceFile(files, target, root);
  if (text === undefined) throw refusal(`${path} is not a readable file of up to 1 MiB.`);
  const first = Math.max(line, 1) - 1;
  return text
    .split(/(?<=\n)/)
    .slice(first, limit === undefined ? undefined : first + limit)
    .join('');
}

/** Checks a write that an agent asks for, and says what it would change. */
export async function planWrite(
  files: Files,
  { path, content }: z.output<typeof WriteRequest>,
  workspace: string,
): Promise<PlannedWrite> {
  const target = await locate(files, path, workspace);
  const exists = (await files.typeOf(target)) !== undefined;
  const before = await readWorkspaceFile(files, target, workspace);
  const diff = exists && before === undefined ? undefined : unifiedDiff(path, before, content);
  return {
    change: { path, change: exists ? 'modified' : 'created', ...(diff && { diff }) },
    async apply() {
      if ((await locate(files, path, workspace)) !== target) throw refusal(`${path} was moved while the write waited.`);
      // Opening a pipe would never end.
      if (((await files.typeOf(target)) ?? 'file') !== 'file') throw refusal(`${path} is not a file.`);
      await files.write(target, content, WORKSPACE_MODE);
    },
  };
}

async function locate(files: Files, path: string, workspace: string): Promise<string> {
  const [real] = (await pathsWithin(files, workspace, [path])) ?? [];
  if (!real) throw refusal(`${path} is outside the workspace.`);
  return join(workspace, ...real);
}

function refusal(message: string): RpcError {
  return new RpcError({ code: RPC_CODES.invalidParams, message });
}
