import { resolve } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { covers, folded, foldedGlob } from '../../../adapters/shared/path-globs.js';
import { listRules, type PathGlob } from '../../../machines/contract/index.js';
import type { KeptOptions } from '../options/stored-options.js';
import { unquote } from '../workspaces/git-quoting.js';
import { homesOf } from '../workspaces/variables.js';
import { deniedPaths } from './denied-paths.js';

/** The parts of a patch, one for each file. */
export function partsOf(patch: string): string[] {
  return patch.split(/(?<=\n)(?=diff --git )/);
}

/** The paths that a session's rules deny reading. Those of the rules start at `workspace`. */
export function deniedReads(
  machine: Executor,
  { rules, place, env }: Partial<Pick<KeptOptions, 'rules' | 'place' | 'env'>>,
  workspace: string,
): Promise<PathGlob[]> {
  const anchors = { files: machine.files, workspace, homes: homesOf(machine, place?.home ?? env?.HOME) };
  return deniedPaths(listRules(rules), 'read', anchors);
}

/** A test of whether a file is among some denied paths. It takes the file's path from `top`, as git quotes it. */
export function deniedIn(top: string, denied: readonly PathGlob[]): (name: string) => boolean {
  const globs = denied.map(foldedGlob);
  return (name) => globs.some((glob) => covers(glob, folded(resolve(top, unquote(name)))));
}

/**
 * A patch that only names the files which rules deny reading. An agent that cannot read one could still bring it into a
 * patch, as by taking it out of `.gitignore`. The patch's paths start at `top`.
 */
export function withoutDeniedChanges(patch: string, top: string, denied: readonly PathGlob[]): string {
  if (denied.length === 0) return patch;
  const isDenied = deniedIn(top, denied);
  const [notes, shown]: [Set<string>, string[]] = [new Set(), []];
  for (const part of partsOf(patch)) {
    const name = nameIn(part);
    if (name && isDenied(name)) notes.add(`# Left out, since a rule denies reading it: ${name}\n`);
    else shown.push(part);
  }
  return [...notes, ...shown].join('');
}

/** The file whose content a part has, as git quotes it. A rename has none, and any other header names its file twice. */
function nameIn(part: string): string | undefined {
  const names = /^diff --git ([^\n]*)/.exec(part)?.[1];
  if (!names || part.includes('\nrename from ')) return undefined;
  return names.slice((names.length + 1) / 2).replace('b/', '');
}
