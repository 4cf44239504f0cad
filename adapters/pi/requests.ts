import { join } from 'node:path';
import type { Action, AgentSettings, AgentTurn, Ask, Files, Reply } from '../../machines/contract/index.js';
import { parseJsonObject } from '../shared/json-lines.js';
import { expressionOf } from '../shared/path-globs.js';
import { privateWithin, tempRootsBelow } from '../shared/workspace-paths.js';
import { describeAction } from './actions.js';
import type { RpcChannel } from './channel.js';
import { proposedChange } from './diffs.js';
import type { Hidden, Verdict } from './extension/messages.js';
import { type Frame, HeldCall } from './frames.js';
import type { PathBase } from './paths.js';
import type { ToolCalls } from './tool-calls.js';

type UiRequest = Frame<'extension_ui_request'>;

/** A dialog as a request, and the way back from its reply to Pi's answer. */
export interface Dialog {
  ask: Ask | Promise<Ask>;
  encode(reply: Reply): object;
}

const DISMISSED = { cancelled: true };

const NOTICES: readonly unknown[] = ['notify', 'setStatus', 'setWidget', 'setTitle', 'set_editor_text'];

/** Whether Pi waits for an answer. It may for a method that we do not know, and ignores an answer that it does not need. */
export function isDialog({ method }: UiRequest): boolean {
  return !NOTICES.includes(method);
}

/** Closes a dialog without an answer. A write fails only when the process is gone, and the connection reports that. */
export function dismiss(channel: RpcChannel, id: string): void {
  channel.answer(id, DISMISSED).catch(() => {});
}

/** The approval of a call that our extension holds. `calls` is told what it will do to a file if it runs. */
export function approvalOf(
  { placeholder = '' }: UiRequest,
  files: Files,
  base: PathBase,
  settings: Pick<AgentSettings, 'privatePaths' | 'deniedPaths'>,
  calls: ToolCalls,
): Dialog | undefined {
  const call = HeldCall.safeParse(parseJsonObject(placeholder)).data;
  if (!call) return undefined;
  const { toolCallId, tool, input, builtIn } = call;
  const parentToolCallId = calls.find(toolCallId)?.parentToolCallId;
  const ask = { kind: 'approval', tool, toolCallId, ...(parentToolCallId && { parentToolCallId }), input } as const;
  let hidden: Hidden | undefined;
  const inspected = async (action: Action): Promise<Ask> => {
    if (tool === 'grep') hidden = await hiddenBelow(files, action.paths?.[0], settings);
    const path = action.type === 'edit' ? action.paths?.[0] : undefined;
    if (path === undefined) return { ...ask, action };
    const change = await proposedChange(files, tool, path, input, base.cwd);
    calls.expectChange(toolCallId, change);
    return { ...ask, action: { ...action, ...(change.diff && { diff: change.diff }) } };
  };
  const action: Action | Promise<Action> = builtIn ? describeAction(files, tool, input, base) : { type: 'tool' };
  return {
    ask:
      action instanceof Promise || action.type === 'edit' || tool === 'grep'
        ? Promise.resolve(action).then(inspected)
        : { ...ask, action },
    encode: (reply) => ({ value: JSON.stringify(verdictOf(reply, hidden)) }),
  };
}

/** What a search of a folder must not show. It follows no link on its way down. */
async function hiddenBelow(
  files: Files,
  folder: string | undefined,
  { privatePaths, deniedPaths }: Pick<AgentSettings, 'privatePaths' | 'deniedPaths'>,
): Promise<Hidden | undefined> {
  // A loop of links cannot be searched either.
  const root = folder && (await files.realPath(folder).catch(() => undefined));
  if (!root) return undefined;
  const own = privateWithin(root, privatePaths).map((path) => ({ base: join(root, path), names: [] }));
  const patterns = [...own, ...tempRootsBelow(root, privatePaths), ...deniedPaths].map(expressionOf);
  return patterns.length > 0 ? { root, patterns } : undefined;
}

function verdictOf(reply: Reply, hidden: Hidden | undefined): Verdict {
  if (reply.type === 'approve') return { allow: true, ...(hidden && { hidden }) };
  return { allow: false, reason: reply.type === 'deny' ? reply.reason : undefined };
}

/** The question in any other dialog, if we know its kind. */
export function questionOf({ method, title, message, placeholder, prefill, options }: UiRequest): Dialog | undefined {
  const freeText = method === 'input' || method === 'editor';
  if (!freeText && method !== 'confirm' && method !== 'select') return undefined;
  const labels = method === 'confirm' ? ['Yes', 'No'] : options;
  const question = {
    id: 'q1',
    text: [title, message, placeholder, prefill].filter(Boolean).join('\n\n'),
    ...(!freeText && { options: labels.map((label) => ({ label })) }),
    multiple: false,
    freeText,
  };
  return {
    ask: { kind: 'question', questions: [question] },
    encode(reply) {
      if (reply.type !== 'answer') return DISMISSED;
      const [value] = [reply.answers[question.id]].flat();
      return method === 'confirm' ? { confirmed: value === 'Yes' } : { value };
    },
  };
}

/** The open dialogs of one turn. Each gets one answer, unless Pi has stopped waiting for it. */
export class OpenDialogs {
  readonly #channel: RpcChannel;
  readonly #turn: Pick<AgentTurn, 'ask'>;
  readonly #onCancel: () => void;
  readonly #expiries = new Map<string, NodeJS.Timeout | undefined>();

  /** `onCancel` comes before the answer to a cancelled request, on which Pi would otherwise carry on. */
  constructor(channel: RpcChannel, turn: Pick<AgentTurn, 'ask'>, onCancel: () => void) {
    this.#channel = channel;
    this.#turn = turn;
    this.#onCancel = onCancel;
  }

  /** Raises a dialog on the turn. */
  open({ id, timeout }: UiRequest, { ask, encode }: Dialog): void {
    // Pi gives up on a dialog with a timeout and does not say so.
    this.#expiries.set(id, timeout ? setTimeout(() => this.#close(id) && withdraw(), timeout).unref() : undefined);
    const withdraw = this.#turn.ask(ask, async (reply) => {
      if (!this.#close(id)) return;
      if (reply.type === 'cancel') this.#onCancel();
      await this.#channel.answer(id, encode(reply));
    });
  }

  /** Dismisses what is still open when the turn ends. */
  dismissAll(): void {
    for (const id of this.#expiries.keys()) if (this.#close(id)) dismiss(this.#channel, id);
  }

  #close(id: string): boolean {
    clearTimeout(this.#expiries.get(id));
    return this.#expiries.delete(id);
  }
}
