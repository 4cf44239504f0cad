import { join, resolve } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import type { Files, ListedRule, PathGlob } from '../../../machines/contract/index.js';

/** What a pattern's start stands for. */
export interface Anchors {
  files: Pick<Files, 'realPath'>;
  workspace: string;
  /** `~` is the user's home, and also the agent's if that is another. */
  homes: readonly string[];
}

const BRACES = /\{([^{}]*,[^{}]*)\}/;
const MAX_BRACES = 2;

/** Why a text is not the pattern of some paths, if it is not. */
export function pathPatternFault(pattern: string): string | undefined {
  const pieces = pattern.split(new RegExp(BRACES.source.replace(/[()]/g, '')));
  if (pattern.startsWith('!')) return 'starts with "!", but a rule has no exceptions';
  if (pattern !== pattern.trim()) return 'starts or ends with a space';
  if (pieces.length > MAX_BRACES + 1) return `has more than ${MAX_BRACES} pairs of braces`;
  const special = /[[\]\\]/.exec(pattern)?.[0] ?? /[{}]/.exec(pieces.join(''))?.[0];
  if (special) return `has "${special}". A glob has *, **, ? and {a,b}, and ? also matches that character`;
  const all = alternativesOf(pattern);
  if (all.some((one) => /^(~[^/]|\$)/.test(one)))
    return 'starts with a name that is not expanded. Use ~/ or a full path';
  return all.some((one) => /[*?].*\/\.\.(\/|$)/.test(one)) ? 'has ".." after a wildcard' : undefined;
}

/**
 * The paths that a rule is about. A restriction also holds where its fixed part really leads. An allow rule follows no
 * link in the workspace, since the agent could have made that.
 */
export async function globsOf({ effect, pattern }: ListedRule, anchors: Anchors): Promise<PathGlob[]> {
  const { files, workspace } = anchors;
  const written = alternativesOf(pattern).flatMap((one) => splitGlob(one, anchors));
  const followed = await Promise.all(
    written
      .filter(({ base }) => effect !== 'allow' || !isWithin(workspace, base))
      .map(async ({ base, names }) => ({ base: await files.realPath(base).catch(() => base), names })),
  );
  return [...new Map([...written, ...followed].map((glob) => [JSON.stringify(glob), glob])).values()];
}

/** A glob as its fixed folder and the rest, for each home if it starts in one. */
export function splitGlob(glob: string, { workspace, homes }: Omit<Anchors, 'files'>): PathGlob[] {
  const all = glob.split('/');
  const first = all.findIndex((name) => /[*?]/.test(name)) >>> 0;
  const fixed = all.slice(0, first).map((name) => `${name}/`);
  const names = all.slice(first).filter((name) => name !== '' && name !== '.');
  // A glob covers all that lies in what it names.
  while (names.at(-1) === '**') names.pop();
  const bases = fixed[0] === '~/' ? homes.map((home) => join(home, ...fixed.slice(1))) : [fixed.join('')];
  return bases.map((base) => ({ base: resolve(workspace, base), names }));
}

function alternativesOf(pattern: string): string[] {
  const choices = BRACES.exec(pattern)?.[1]?.split(',');
  return choices?.flatMap((choice) => alternativesOf(pattern.replace(BRACES, () => choice))) ?? [pattern];
}
