import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import type { Action, Answers, ApprovalAsk, QuestionAsk } from '../../machines/requests.js';
import { readWorkspaceFile } from '../workspace-file.js';
import { pathsWithin } from '../workspace-paths.js';
import { describeCall } from './actions.js';
import type { Form, Permission } from './frames.js';
import { GATE } from './gate-plugin.js';
import type { ToolCall } from './tool-calls.js';

/** A request for permission as an approval. The gate's account of a call counts, as opencode may have repaired it. */
export function approvalOf(permission: Permission, call: ToolCall, cwd: string): ApprovalAsk {
  const gated = permission.action === GATE;
  const tool = (gated && permission.resources[0]) || call.name;
  const input = (gated ? permission.metadata?.input : call.input) ?? {};
  const action = gated ? describeCall(tool, input, cwd) : describeOwnRequest(permission, cwd);
  return { kind: 'approval', tool, toolCallId: call.id, input, action };
}

/**
 * Whether a request goes through without the runtime, so that each call is put to it once. A host tool is judged when
 * it reaches the host. An edit is judged at its own request, which has a diff, but opencode reads the files before
 * that, and its errors tell the model about them. So one that leaves the workspace is judged at the gate.
 */
export function isWaived(permission: Permission, { action }: ApprovalAsk, call: ToolCall, cwd: string): boolean {
  const { type, paths = [] } = action;
  if (permission.action === GATE && call.hostTool !== undefined) return true;
  if (type !== 'edit' || paths.length === 0) return false;
  if (permission.action === GATE) return pathsWithin(cwd, paths) !== undefined;
  return paths.every((path) => call.approvedPaths?.includes(path));
}

/** A file tool names every path itself, those of a patch included. */
function describeOwnRequest({ action, resources, metadata }: Permission, cwd: string): Action {
  const paths = resources.map((resource) => resolve(cwd, resource));
  if (action === 'read') {
    return { type: 'read', paths: [...paths, ...paths.flatMap((path) => linkedInstructions(path, cwd))] };
  }
  if (action !== 'edit') return { type: 'tool' };
  // A diff quotes its file and is stored even if the edit is refused, so a file outside the workspace gets none.
  const quotable = paths.every((path) => !existsSync(path) || readWorkspaceFile(path, cwd) !== undefined);
  const diff = quotable && metadata?.files?.map(({ patch }) => patch).join('');
  return { type: 'edit', paths, ...(diff && { diff }) };
}

/** A read also gives the model each `AGENTS.md` on the way down to its file, wherever a link of that name leads. */
function linkedInstructions(path: string, cwd: string): string[] {
  const links: string[] = [];
  if (!existsSync(path)) return links;
  for (let folder = realpathSync(path); folder.startsWith(join(cwd, sep)); folder = dirname(folder)) {
    const file = join(folder, 'AGENTS.md');
    if (existsSync(file) && realpathSync(file) !== file) links.push(file);
    if (folder === sep) break;
  }
  return links;
}

/** The form of the `question` tool as a question. Other forms set opencode up, and an answer would be saved. */
export function questionOf({ metadata, fields }: Form): QuestionAsk | undefined {
  if (metadata?.kind !== 'question' || !fields?.length) return undefined;
  const questions = fields.map(({ key, type, title, description, options, custom }) => ({
    id: key,
    text: description ?? title ?? key,
    options: options?.length ? options.map(({ label, description }) => ({ label, description })) : undefined,
    multiple: type === 'multiselect',
    freeText: custom ?? !options?.length,
  }));
  return { kind: 'question', questions };
}

/** Answers as a form takes them: by an option's value, and as a list exactly where the field is one. */
export function encodeAnswers({ fields = [] }: Form, answers: Answers): object {
  const entries = fields.map(({ key, type, options }) => {
    const labels = [answers[key] ?? []].flat();
    const values = labels.map((label) => options?.find((option) => option.label === label)?.value ?? label);
    return [key, type === 'multiselect' ? values : values[0]];
  });
  return Object.fromEntries(entries);
}
