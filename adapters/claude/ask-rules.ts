import { join } from 'node:path';
import type { Files } from '../../machines/process.js';
import type { Action } from '../../machines/requests.js';
import { ALSO_COVERED } from './options.js';

/** A tool call, as a rule sees it. */
interface Call {
  tool: string;
  input?: unknown;
  action: Action;
}

/** What a rule's paths start from. */
interface Anchors {
  cwd: string;
  home: string;
}

/** What each part of a path pattern stands for, as in a `.gitignore`. */
const WILDCARDS: Record<string, string> = { '**/': '(.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };

/**
 * The first of some ask rules that may cover a call, for where Claude Code does not say. In doubt a rule matches: a
 * command's words count wherever they stand in it, and an exception is ignored.
 */
export async function findAskRule(
  rules: readonly string[],
  call: Call,
  anchors: Anchors,
  files: Pick<Files, 'realPath'>,
): Promise<string | undefined> {
  const given = call.action.paths ?? [];
  const paths = [...given, ...(await Promise.all(given.map((path) => files.realPath(path).catch(() => path))))];
  return rules.find((rule) => {
    const [, name = '', pattern] = /^([^(]*)(?:\((.*)\))?$/s.exec(rule) ?? [];
    if (!names(name, call.tool)) return false;
    if (pattern === undefined || pattern === '*') return true;
    if (paths.length > 0) return paths.some((path) => pathPattern(pattern, anchors).test(path));
    return matchesInput(pattern, call);
  });
}

function names(name: string, tool: string): boolean {
  if (name === 'Task') return tool === 'Agent';
  return new RegExp(`^${starred(name)}(__.*)?$`).test(tool) || ALSO_COVERED.get(name)?.includes(tool) === true;
}

function matchesInput(pattern: string, { tool, input, action }: Call): boolean {
  if (action.command !== undefined) {
    const plain = (text: string): string => text.replace(/\\\n|["'\\]/g, '').replace(/\s+/g, ' ');
    const words = starred(plain(pattern).replace(/[: ]\*$/, ''));
    return new RegExp(`(?<![\\w-])${words}(?![\\w-])`).test(plain(action.command));
  }
  if (action.url !== undefined && URL.canParse(action.url)) {
    const host = new URL(action.url).hostname.replace(/\.$/, '');
    return new RegExp(`^${starred(pattern)}$`, 'i').test(`domain:${host}`);
  }
  // A rule names a sub-agent or a skill, or any field as `name:value`.
  const fields = Object.entries({ ...(tool === 'Agent' && { subagent_type: 'general-purpose' }), ...Object(input) });
  const whole = new RegExp(`^${starred(pattern.replace(/[: ]\*$/, '*'))}$`, 'is');
  return fields.some(([name, value]) => whole.test(`${value}`) || whole.test(`${name}:${value}`));
}

function pathPattern(pattern: string, { cwd, home }: Anchors): RegExp {
  const [, start = '', rest = ''] = /^(\/\/|~\/|\.\/|\/)?(.*?)(?:\/\*\*|\/)?$/s.exec(pattern) ?? [];
  const root = join({ '//': '/', '~/': home }[start] ?? cwd, '/');
  const depth = ['', './'].includes(start) && !rest.includes('/') ? '(.*/)?' : '';
  const glob = rest.replace(/\\.|\*\*\/?|\[[^\]]+\]|./gs, (part) =>
    /^\[./.test(part) ? '[^/]' : (WILDCARDS[part] ?? escaped(part.slice(-1))),
  );
  return new RegExp(`^${escaped(root)}${depth}${glob}(/|$)`, 'is');
}

function starred(pattern: string): string {
  return pattern.split(/\*+/).map(escaped).join('.*');
}

function escaped(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
}
