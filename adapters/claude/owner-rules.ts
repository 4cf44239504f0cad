import { type AgentSettings, describeRule } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { tempRootsBelow } from '../shared/workspace-paths.js';
import type { SettingsFile } from './owner-settings.js';

/** The `permissions` of a settings file, with only what narrows. */
export interface Restrictions {
  deny: string[];
  ask: string[];
  [confinement: string]: unknown;
}

/** The tools whose rules hold a path. */
const PATH_RULE = /^(Read|Edit|Write|NotebookEdit|Grep|Glob)\(\/(?!\/)(.*)\)$/s;
const EXCEPTION = /^\w+\(!/;

/** Each of these holds if any file turns it on. */
const CONFINEMENTS = ['blockReadsOutsideWorkingDirectories', 'blockWritesOutsideWorkingDirectories'];

/** The restrictions in the owner's files, in a form that means the same among the settings that we pass. */
export function restrictionsOf(files: readonly SettingsFile[]): Restrictions {
  const confinements = CONFINEMENTS.filter((name) => files.some(({ permissions }) => permissions[name] === true));
  return {
    ...Object.fromEntries(confinements.map((name) => [name, true])),
    deny: merged(files, 'deny'),
    ask: merged(files, 'ask'),
  };
}

/**
 * An exception such as `Read(!.env.example)` lifts the rules before it, but only those of its own file. In one list, that
 * holds for just the file that comes first, so any other's exceptions are left out.
 */
function merged(files: readonly SettingsFile[], list: 'deny' | 'ask'): string[] {
  const lists = files.map(({ permissions, anchor }) => permissions[list].map((rule) => anchored(rule, anchor)));
  const first = lists.find((rules) => rules.some((rule) => EXCEPTION.test(rule))) ?? [];
  const rest = lists.filter((rules) => rules !== first).flat();
  return [...first, ...rest.filter((rule) => !EXCEPTION.test(rule))];
}

function anchored(rule: string, anchor: string): string {
  return rule.replace(PATH_RULE, (_, tool, path) => `${tool}(${literal(anchor).replace(/\/$/, '')}/${path})`);
}

/**
 * The rules that keep Reins' own files and denied paths out of a search, of which the runtime judges only the folder. They are for
 * `--disallowedTools`, which holds where an organisation has all other rules ignored, and whose list has no escapes.
 */
export function hidingRules({ privatePaths, deniedPaths, cwd, skills, skillBundles }: AgentSettings): string[] {
  const readable = [cwd, ...skills.map(({ folder }) => folder), ...skillBundles];
  const own = privatePaths
    .filter((path) => readable.some((folder) => isWithin(folder, path)) && !isWithin(path, cwd))
    .map(literal);
  const globs = [...tempRootsBelow(cwd, privatePaths), ...deniedPaths];
  const denied = globs.map(({ base, names }) => [literal(base).replace(/(?<=.)\/$/, ''), ...names].join('/'));
  return [...own, ...denied].map((pattern) => `Read(${pattern.replace(/[(), ]/g, '?')})`);
}

/** An absolute path as a pattern, which starts with two slashes. */
function literal(path: string): string {
  return `/${path.replace(/[*?[\]\\]/g, '\\$&')}`;
}

/** Claude Code refuses a denied path by itself, and does not say which rule did. So the model is told beforehand. */
export function notesOnRules({ rules }: AgentSettings): string[] {
  const denying = rules.filter(({ effect, type }) => effect === 'deny' && type === 'read').map(describeRule);
  return denying.length > 0 ? [`These rules close files to your tools: ${denying.join(', ')}.`] : [];
}
