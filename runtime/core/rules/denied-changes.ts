import { resolve } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { covers, folded, foldedGlob } from '../../../adapters/shared/path-globs.js';
import { listRules } from '../../../machines/contract/index.js';
import type { KeptOptions } from '../options/stored-options.js';
import { unquote } from '../workspaces/git-quoting.js';
import { homesOf } from '../workspaces/variables.js';
import { deniedPaths } from './denied-paths.js';

/** The parts of a patch, one for each file. */
export function partsOf(patch: string): string[] {
  return patch.split(/(?<=\n)(?=diff --git )/);
}

/**
 * A patch that only names the files which rules deny reading. An agent that cannot read one could still bring it into a
 * patch, as by taking it out of `.gitignore`. The patch's paths start at `top`, and the rules' at `workspace`.
 */
export async function withoutDeniedChanges(
  patch: string,
  machine: Executor,
  { rules, place, env }: Partial<Pick<KeptOptions, 'rules' | 'place' | 'env'>>,
  { top, workspace }: { top: string; workspace: string },
): Promise<string> {
  const anchors = { files: machine.files, workspace, homes: homesOf(machine, place?.home ?? env?.HOME) };
  const globs = (await deniedPaths(listRules(rules), 'read', anchors)).map(foldedGlob);
  if (globs.length === 0) return patch;
  const [notes, shown]: [Set<string>, string[]] = [new Set(), []];
  for (const part of partsOf(patch)) {
    const name = nameIn(part);
    const isDenied = name && globs.some((glob) => covers(glob, folded(resolve(top, unquote(name)))));
    if (isDenied) notes.add(`# Left out, since a rule denies reading it: ${name}\n`);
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
