import type { Action, Files } from '../../machines/contract/index.js';
import { ANY, characters, fitsPattern, type Pattern } from '../shared/wildcards.js';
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
    if (!namesTool(name, call.tool)) return false;
    if (pattern === undefined || pattern === '*') return true;
    if (paths.length > 0) return paths.some((path) => fitsPattern(pathPattern(pattern, anchors), namesIn(path)));
    return matchesInput(pattern, call);
  });
}

function namesTool(name: string, tool: string): boolean {
  if (name === 'Task') return tool === 'Agent';
  return fitsText(name, tool) || tool.startsWith(`${name}__`) || ALSO_COVERED.get(name)?.includes(tool) === true;
}

function matchesInput(pattern: string, { tool, input, action }: Call): boolean {
  if (action.command !== undefined) {
    const plain = (text: string): string => text.replace(/\\\n|["'\\]/g, '').replace(/\s+/g, ' ');
    const isEdge = (character: string): boolean => !/[\w-]/.test(character);
    const words = characters(plain(pattern).replace(/[: ]\*$/, ''));
    return fitsPattern([ANY, isEdge, ...words, isEdge, ANY], ` ${plain(action.command)} `);
  }
  if (action.url !== undefined && URL.canParse(action.url))
    return fitsText(pattern, `domain:${new URL(action.url).hostname.replace(/\.$/, '')}`);
  // A rule names a sub-agent or a skill, or any field as `name:value`.
  const fields = Object.entries({ ...(tool === 'Agent' && { subagent_type: 'general-purpose' }), ...Object(input) });
  const whole = pattern.replace(/[: ]\*$/, '*');
  return fields.some(
    ([name, value]) =>
      typeof value !== 'object' && [`${value}`, `${name}:${value}`].some((text) => fitsText(whole, text)),
  );
}

/** As in a `.gitignore`, a bare name counts at any depth, and a folder stands for all that is in it. */
function pathPattern(pattern: string, { cwd, home }: Anchors): Pattern {
  const start = /^(\/\/|~\/|\.\/|\/|)/.exec(pattern)?.[0] ?? '';
  const root = namesIn({ '//': '/', '~/': home }[start] ?? cwd).map((name) => (other: string) => other === name);
  const names = namesIn(pattern.slice(start.length));
  const depth: Pattern = ['', './'].includes(start) && names.filter((name) => name !== '**').length === 1 ? [ANY] : [];
  return [...root, ...depth, ...names.map((name) => (name === '**' ? ANY : nameTest(name))), ANY];
}

/** A class such as `[a-c]` counts as any one character. */
function nameTest(pattern: string): (name: string) => boolean {
  const parts = (pattern.match(/\\.|\[[^[\]]+\]|./gs) ?? []).map((part) => {
    if (part === '*') return ANY;
    return (character: string) => /^(\?|\[.+)$/s.test(part) || character === part.at(-1);
  });
  return (name) => fitsPattern(parts, name);
}

function namesIn(path: string): string[] {
  return path.toLowerCase().split('/').filter(Boolean);
}

function fitsText(pattern: string, text: string): boolean {
  return fitsPattern(characters(pattern.toLowerCase()), text.toLowerCase());
}
