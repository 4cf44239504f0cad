import { existsSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { z } from 'zod';
import type { AgentSettings } from '../../machines/adapter.js';
import type { AgentEventData } from '../../machines/events.js';
import { RpcError } from '../json-rpc.js';
import { unifiedDiff } from '../unified-diff.js';
import { readWorkspaceFile } from '../workspace-file.js';
import { pathsWithin } from '../workspace-paths.js';
import { RPC_CODES } from './failures.js';
import type { ReadRequest, WriteRequest } from './frames.js';

/** A write that has been checked and not yet made. */
export interface PlannedWrite {
  change: AgentEventData['file.changed'];
  /** Throws if the path no longer leads where it did. */
  apply(): void;
}

/** The text that an agent asks for. Every mode allows a read in the workspace or a skill, and no other is served. */
export function readText(
  { path, line = 1, limit }: z.output<typeof ReadRequest>,
  { cwd, skills }: AgentSettings,
): string {
  const root = skills.find(({ folder }) => isAbsolute(path) && pathsWithin(folder, [path]))?.folder ?? cwd;
  const target = locate(path, root);
  if (!existsSync(target)) throw new RpcError({ code: RPC_CODES.notFound, message: `Resource not found: ${path}` });
  const text = readWorkspaceFile(target, root);
  if (text === undefined) throw refusal(`${path} is not a readable file of up to 1 MiB.`);
  const first = Math.max(line, 1) - 1;
  return text
    .split(/(?<=\n)/)
    .slice(first, limit === undefined ? undefined : first + limit)
    .join('');
}

/** Checks a write that an agent asks for, and says what it would change. */
export function planWrite({ path, content }: z.output<typeof WriteRequest>, workspace: string): PlannedWrite {
  const target = locate(path, workspace);
  const exists = existsSync(target);
  const before = readWorkspaceFile(target, workspace);
  const diff = exists && before === undefined ? undefined : unifiedDiff(path, before, content);
  return {
    change: { path, change: exists ? 'modified' : 'created', ...(diff && { diff }) },
    apply() {
      if (locate(path, workspace) !== target) throw refusal(`${path} was moved while the write waited.`);
      // Opening a pipe would block the host.
      if (lstatSync(target, { throwIfNoEntry: false })?.isFile() === false) throw refusal(`${path} is not a file.`);
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, content);
    },
  };
}

function locate(path: string, workspace: string): string {
  const [real] = pathsWithin(workspace, [path]) ?? [];
  if (!real) throw refusal(`${path} is outside the workspace.`);
  return join(workspace, ...real);
}

function refusal(message: string): RpcError {
  return new RpcError({ code: RPC_CODES.invalidParams, message });
}
