import { createHash } from 'node:crypto';
import { parseJsonObject } from '../../../adapters/shared/json-lines.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import { type GitHost, gitPath } from '../workspaces/git.js';

/** What a step with an id has come to. */
export interface Receipt<Result> {
  /** Absent if there is no id, or the step has not got that far. */
  result?: Result;
  write(result: Result): Promise<void>;
}

/** A path for a record of ours in the worktree's own git folder. It goes with the worktree, and the sandbox cannot write it. */
export function ownPathOf(machine: GitHost, { path }: Pick<WorktreeInfo, 'path'>, name: string): Promise<string> {
  return gitPath(machine, path, `reins/${name}`, `The worktree ${path} could not be read`);
}

/** Reads the receipt of a step. A step of this id with another `input` is refused. */
export async function receiptOf<Result>(
  machine: GitHost,
  worktree: WorktreeInfo,
  { kind, id, input }: { kind: 'command' | 'commit'; id: string | undefined; input: unknown },
): Promise<Receipt<Result>> {
  if (id === undefined) return { write: async () => {} };
  const file = await ownPathOf(machine, worktree, `${kind}-${hashOf(id)}`);
  // A write that a kill cut short is no JSON.
  const found = parseJsonObject((await machine.files.read(file)) ?? '');
  if (found && found.input !== hashOf(input))
    throw new ReinsError('conflict', `The id "${id}" was used for another ${kind} in this worktree. Use a new one.`);
  return {
    result: found?.result as Result | undefined,
    write: (result) => machine.files.write(file, JSON.stringify({ input: hashOf(input), result })),
  };
}

function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}
