import { characters, fitsPattern } from '../../../adapters/shared/wildcards.js';
import type { ApprovalAsk, ListedRule } from '../../../machines/contract/index.js';
import { type Boundary, reachOfPaths } from '../session/reach.js';
import type { Match } from './match.js';
import { matchUrl } from './network-patterns.js';
import { locate, opensPath, restrictsPaths } from './path-rules.js';

/** An action as rules see it. A call rejects if the files cannot be looked at. */
export interface Subject {
  /** Whether a deny or ask rule applies to any part of it. */
  restrictedBy(rule: ListedRule): Match | Promise<Match>;
  /** Whether some rules cover all of it. */
  openedBy(rules: readonly ListedRule[]): boolean | Promise<boolean>;
}

/** An action that does not say what it is on, such as a request for access to folders. */
export function unknownSubject({ action }: ApprovalAsk): Subject {
  const types = action.type === 'command' ? ['command', 'read', 'edit'] : ['read', action.type];
  return { restrictedBy: ({ type }) => (types.includes(type) ? 'maybe' : 'no'), openedBy: () => false };
}

/** A read or an edit. What may not be read may not be edited either, as an edit can quote or move its file. */
export function fileSubject(type: 'read' | 'edit', paths: readonly string[], boundary: Boundary): Subject {
  return {
    async restrictedBy(rule) {
      if (rule.type !== type && rule.type !== 'read') return 'no';
      const located = await Promise.all(paths.map((path) => locate(boundary, path)));
      return restrictsPaths(rule, located, boundary, type === 'read');
    },
    async openedBy(rules) {
      const own = rules.filter((rule) => rule.type === type);
      const isOpen = async (path: string): Promise<boolean> =>
        (type === 'read' && (await reachOfPaths(type, [path], boundary)) === type) ||
        opensPath(own, type, path, boundary);
      return own.length > 0 && (await Promise.all(paths.map(isOpen))).every(Boolean);
    },
  };
}

/** A fetch, or a web search. */
export function networkSubject(url: string | undefined): Subject {
  return {
    restrictedBy: ({ type, pattern }) => (type === 'network' ? matchUrl(pattern, url, true) : 'no'),
    openedBy: (rules) =>
      rules.some(({ type, pattern }) => type === 'network' && matchUrl(pattern, url, false) === 'yes'),
  };
}

/** A call of a host tool, an MCP tool or any other that is none of the above. */
export function toolSubject(name: string, isHostTool: boolean): Subject {
  const isNamed = ({ type, pattern }: ListedRule): boolean =>
    type === 'tool' &&
    (isHostTool ? [pattern] : spellingsOf(pattern)).some((one) => fitsPattern(characters(one), name));
  return { restrictedBy: (rule) => (isNamed(rule) ? 'yes' : 'no'), openedBy: (rules) => rules.some(isNamed) };
}

/** Agents name an MCP tool `mcp__server__tool`, `mcp_server_tool` or `server_tool`. The first stands for all three. */
function spellingsOf(pattern: string): string[] {
  if (!pattern.startsWith('mcp__')) return [pattern];
  const short = pattern.slice('mcp__'.length).replace('__', '_');
  return [pattern, `mcp_${short}`, short].flatMap((one) => [one, one.replaceAll('-', '_')]);
}
