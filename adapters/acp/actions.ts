import { z } from 'zod';
import type { Action, AgentEventData, Files } from '../../machines/contract/index.js';
import { unifiedDiff } from '../shared/unified-diff.js';
import type { ToolCall } from './frames.js';
import type { ToolOutput } from './tool-output.js';

/** A tool call in our words. */
export interface ToolUse {
  name: string;
  input?: unknown;
  action: Action;
  /** What it changes if it succeeds. */
  changes: AgentEventData['file.changed'][];
  parentToolCallId?: string;
  /** What it gave, once it has ended, where a preset knows that better than the agent's updates say. */
  result?: ToolOutput;
  /** Gives a fuller account from its files, for as long as the tool has not run. */
  inspect?(files: Files): Promise<ToolUse>;
}

const ACTIONS = new Map<string | undefined, Action['type']>([
  ['read', 'read'],
  ['search', 'read'],
  ['edit', 'edit'],
  ['delete', 'edit'],
  ['execute', 'command'],
  ['fetch', 'network'],
]);

const word = z.string().optional().catch(undefined);
const Input = z.object({ command: word, url: word }).catch({});
const McpInput = z.strictObject({ server: z.string(), tool: z.string(), arguments: z.unknown() });

/** Reads a call by the protocol alone. A `move` is a mere `tool`, as nothing says that both its ends are listed. */
export function describeByKind(call: ToolCall): ToolUse {
  // The protocol has no kind for a server's tool, so an agent may call it `execute`.
  const mcp = call.kind === 'execute' ? McpInput.safeParse(call.rawInput).data : undefined;
  if (mcp)
    return { name: `mcp__${mcp.server}__${mcp.tool}`, input: mcp.arguments, action: { type: 'tool' }, changes: [] };
  const use = describeGiven(call, []);
  // Some agents give a new file an empty old text.
  const unsure = (call.content ?? []).flatMap(({ path, oldText }) => (oldText === '' && path) || []);
  if (unsure.length === 0) return use;
  const inspect = async (files: Files): Promise<ToolUse> => {
    const types = await Promise.all(unsure.map((path) => files.typeOf(path)));
    return describeGiven(
      call,
      unsure.filter((_, index) => types[index]),
    );
  };
  return { ...use, inspect };
}

function describeGiven(call: ToolCall, existing: string[]): ToolUse {
  const { name, title, kind, rawInput } = call;
  const type = ACTIONS.get(kind) ?? 'tool';
  const changes = type === 'edit' ? changesOf(call, existing) : [];
  // A title may leave out what matters, and a grant matches on the command or, failing that, on the input.
  const input = rawInput ?? { title };
  return { name: name ?? title ?? kind ?? 'tool', input, action: actionOf(type, call, changes), changes };
}

function actionOf(type: Action['type'], call: ToolCall, changes: ToolUse['changes']): Action {
  const { command, url } = Input.parse(call.rawInput);
  if (type === 'command') return { type, ...(command !== undefined && { command }) };
  if (type === 'network') return { type, ...(url !== undefined && { url }) };
  if (type === 'tool') return { type };
  const paths = [...new Set([...(call.locations ?? []), ...changes].map(({ path }) => path))];
  const diff = changes.map((change) => change.diff ?? '').join('');
  return { type, paths, ...(diff && { diff }) };
}

function changesOf({ kind, content, locations }: ToolCall, existing: string[]): ToolUse['changes'] {
  const change = kind === 'delete' ? 'deleted' : 'modified';
  const diffs = (content ?? []).flatMap(({ type, path, oldText, newText = '' }): ToolUse['changes'] => {
    if (type !== 'diff' || path === undefined) return [];
    const created = change !== 'deleted' && (oldText === undefined || (oldText === '' && !existing.includes(path)));
    const diff = unifiedDiff(path, created ? undefined : oldText, newText);
    return [{ path, change: created ? 'created' : change, diff }];
  });
  return diffs.length > 0 ? diffs : (locations ?? []).map(({ path }) => ({ path, change }));
}
