import { join, resolve } from 'node:path';
import type {
  Action,
  Answers,
  ApprovalAsk,
  Files,
  PermissionMode,
  QuestionAsk,
} from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { foldersUpFrom, type InstructionScope, repositoryOf, targetOf } from '../shared/instructions.js';
import { readWorkspaceFile } from '../shared/workspace-file.js';
import { pathsWithin } from '../shared/workspace-paths.js';
import { describeCall } from './actions.js';
import type { Form, Permission } from './frames.js';
import { GATE } from './gate-plugin.js';
import type { ToolCall } from './tool-calls.js';

/** A request for permission as an approval. The gate's account of a call counts, as opencode may have repaired it. */
export async function approvalOf(
  files: Files,
  permission: Permission,
  call: ToolCall,
  scope: InstructionScope,
): Promise<ApprovalAsk> {
  const { cwd } = scope;
  const gated = permission.action === GATE;
  const tool = (gated && permission.resources[0]) || call.name;
  const input = (gated ? permission.metadata?.input : call.input) ?? {};
  const namesFiles = permission.action === 'read' || permission.action === 'edit';
  const action = namesFiles ? await describeOwnRequest(files, permission, scope) : describeCall(tool, input, cwd);
  const askRule = permission.metadata?.askRule;
  return { kind: 'approval', tool, toolCallId: call.id, input, action, ...(askRule && { askRule }) };
}

/**
 * Whether a request goes through without the runtime, so that each call is put to it once. A host tool is judged when
 * it reaches the host. An edit is judged at its own request, which has a diff, but opencode reads the files before
 * that, and its errors tell the model about them. So one that leaves the workspace is judged at the gate. An owner's ask
 * rule shows only after the gate, and needs no second answer if the call has had one.
 */
export async function isWaived(
  files: Files,
  permission: Permission,
  { action, askRule }: ApprovalAsk,
  call: ToolCall,
  cwd: string,
): Promise<boolean> {
  const { type, paths = [] } = action;
  if (permission.action === GATE && call.hostTool !== undefined) return true;
  if (askRule !== undefined && !call.wasAsked) return false;
  if (type === 'read' && permission.action === 'read')
    return call.wasAsked === true && paths.every((path) => call.approvedPaths?.includes(path));
  if (type !== 'edit' || paths.length === 0) return askRule !== undefined;
  if (permission.action === GATE) return (await pathsWithin(files, cwd, paths)) !== undefined;
  return paths.every((path) => call.approvedPaths?.includes(path));
}

/** A file tool names every path itself, those of a patch included. */
async function describeOwnRequest(
  files: Files,
  { action, resources, metadata }: Permission,
  scope: InstructionScope,
): Promise<Action> {
  const { cwd } = scope;
  const paths = resources.map((resource) => resolve(cwd, resource));
  if (action === 'read') {
    return { type: 'read', paths: [...paths, ...(await strayInstructions(files, resources, scope))] };
  }
  // A diff quotes its file and is stored even if the edit is refused, so a file outside the workspace gets none.
  const isQuotable = async (path: string): Promise<boolean> =>
    !(await files.typeOf(path)) || (await readWorkspaceFile(files, path, cwd)) !== undefined;
  const quotable = (await Promise.all(paths.map(isQuotable))).every(Boolean);
  const diff = quotable && metadata?.files?.map(({ patch }) => patch).join('');
  return { type: 'edit', paths, ...(diff && { diff }) };
}

/**
 * A read also gives the model each `AGENTS.md` on the way down to its file, wherever a link of that name leads. These
 * are the ones that do not stay in the repository.
 */
export async function strayInstructions(
  files: Files,
  resources: readonly string[],
  scope: InstructionScope,
): Promise<string[]> {
  const { cwd } = scope;
  const stray: string[] = [];
  for (const path of resources.map((resource) => resolve(cwd, resource))) {
    if (!(await files.typeOf(path))) continue;
    // A loop of links stays as it is named, and the runtime takes that for outside the workspace.
    const start = await files.realPath(path).catch(() => path);
    for (const folder of foldersUpFrom(start).filter((above) => above !== cwd && isWithin(cwd, above))) {
      const file = join(folder, 'AGENTS.md');
      if ((await files.typeOf(file)) !== 'file') continue;
      if (!(await targetOf(files, file, await repositoryOf(files, cwd, scope), scope))) stray.push(file);
    }
  }
  return stray;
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

/** Whether a person has to answer an approval in this mode, at least once in the session. */
export async function needsPerson(
  files: Files,
  { action: { type, paths = [] }, askRule }: ApprovalAsk,
  mode: PermissionMode,
  cwd: string,
): Promise<boolean> {
  if (askRule !== undefined) return true;
  if (mode === 'allow-all') return false;
  return type === 'edit' ? (await pathsWithin(files, cwd, paths)) === undefined : type !== 'read';
}
