import type { Action, Files } from '../../machines/contract/index.js';
import type { ToolInput } from './frames.js';
import { type PathBase, readingsOf, resolvePath, withPlainSpaces } from './paths.js';

/**
 * What a call of one of Pi's own tools would do. Any other is a `tool`, which only `allow-all` runs unasked.
 * It is a promise only for a path that has several spellings, among which the files decide.
 */
export function describeAction(files: Files, tool: string, input: ToolInput, base: PathBase): Action | Promise<Action> {
  const action = describe(files, tool, input, base);
  const plain = typeof input.path === 'string' ? withPlainSpaces(input.path) : input.path;
  if (plain === input.path) return action;
  // An older Pi always takes an unusual space for a plain one, so both files count.
  return Promise.all([action, describe(files, tool, { ...input, path: plain }, base)]).then(([one, other]) =>
    one.paths?.length ? { ...one, paths: [...new Set([...one.paths, ...(other.paths ?? [])])] } : one,
  );
}

function describe(files: Files, tool: string, { command, path }: ToolInput, base: PathBase): Action | Promise<Action> {
  switch (tool) {
    case 'bash':
    case 'powershell':
      return typeof command === 'string' ? { type: 'command', command } : { type: 'tool' };
    case 'read':
      return choose(files, 'read', locate(readingsOf, path, base));
    case 'grep':
    case 'find':
    case 'ls':
      return choose(files, 'read', locate(readingsOf, path || '.', base));
    case 'edit':
      return choose(files, 'edit', locate(readingsOf, path, base));
    case 'write':
      return { type: 'edit', paths: locate((written) => [resolvePath(written, base)], path, base) };
    default:
      return { type: 'tool' };
  }
}

/** A path that cannot be resolved is left out, and the action then counts as outside the workspace. */
function locate(resolver: typeof readingsOf, path: unknown, base: PathBase): string[] {
  try {
    return typeof path === 'string' ? resolver(path, base) : [];
  } catch {
    return [];
  }
}

function choose(files: Files, type: 'read' | 'edit', readings: string[]): Action | Promise<Action> {
  if (readings.length < 2) return { type, paths: readings };
  return Promise.all(readings.map((path) => files.typeOf(path))).then(
    (found) => ({ type, paths: [readings[Math.max(0, found.findIndex(Boolean))] as string] }),
    () => ({ type, paths: [] }),
  );
}
