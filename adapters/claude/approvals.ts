import { isDeepStrictEqual } from 'node:util';
import type { AgentTurn } from '../../machines/adapter.js';
import type { Answers, Ask, Reply } from '../../machines/requests.js';
import { describeAction, type Place } from './actions.js';
import type { ControlChannel } from './control-channel.js';
import { proposedDiff } from './diffs.js';
import { ControlRequest, type Frame, QuestionInput, type ToolInput } from './frames.js';
import { type ClaudeSettings, isLeftToClaude } from './options.js';

/**
 * For `initialize`: a hook of ours before every tool call. It outranks allow rules and Claude Code's own idea of a
 * harmless command, which lets `grep -R` follow a link out of the workspace. Its timeout, in seconds, is near the
 * longest that a timer can hold.
 */
export const HOOKS = { PreToolUse: [{ hookCallbackIds: ['reins'], timeout: 2_000_000, onFailure: 'block' }] };

interface ToolCall {
  id?: string;
  tool: string;
  input: ToolInput;
}

type Encoder = (reply: Reply) => object;

/** A request is answered at once, or once the turn has decided. */
type Handling = { response: object } | { ask: Ask; encode: Encoder };

const NO_TURN: Reply = { type: 'deny', reason: 'No turn is running.' };

/** Gives each of Claude Code's requests exactly one reply, from the turn where a decision is needed. */
export class Approvals {
  readonly #channel: ControlChannel;
  readonly #settings: ClaudeSettings;
  readonly #place: Place;
  readonly #pending = new Map<string, { encode: Encoder; withdraw(): void }>();
  /** The inputs that were approved in the hook, by tool call, so that nobody is asked about them twice. */
  readonly #approved = new Map<string | undefined, ToolInput>();

  constructor(channel: ControlChannel, settings: ClaudeSettings, place: Place) {
    this.#channel = channel;
    this.#settings = settings;
    this.#place = place;
  }

  /** Serves a request. Returns false if it was not understood, and so was refused. */
  serve({ request_id: id, request }: Frame<'control_request'>, turn: Pick<AgentTurn, 'ask'> | undefined): boolean {
    const handling = this.#handle(request, turn !== undefined);
    if (!handling) this.#channel.refuse(id, 'The host does not support this request.').catch(ignore);
    else if ('response' in handling) this.#channel.reply(id, handling.response).catch(ignore);
    else if (!turn) this.#channel.reply(id, handling.encode(NO_TURN)).catch(ignore);
    else {
      // The turn may reply before `ask` returns.
      this.#pending.set(id, { encode: handling.encode, withdraw: () => withdraw() });
      const withdraw = turn.ask(handling.ask, (reply) => this.#settle(id, reply));
    }
    return handling !== undefined;
  }

  /** Claude Code took a request back, and wants no reply. */
  withdraw(id: string): void {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    pending?.withdraw();
  }

  /** Denies what is still open when a turn ends. */
  endTurn(): void {
    for (const id of this.#pending.keys()) this.#settle(id, NO_TURN).catch(ignore);
    this.#approved.clear();
  }

  #handle(raw: unknown, inTurn: boolean): Handling | undefined {
    const request = ControlRequest.safeParse(raw).data;
    if (!request) return undefined;
    if (request.subtype === 'can_use_tool') {
      return this.#onPermission({ id: request.tool_use_id, tool: request.tool_name, input: request.input });
    }
    const { tool_use_id: id, tool_name: tool, tool_input: input, cwd } = request.input;
    this.#place.cwd = cwd ?? this.#place.cwd;
    return inTurn ? this.#onHook({ id, tool, input }) : { response: hookDenial(NO_TURN) };
  }

  #onHook(call: ToolCall): Handling {
    if (this.#needsNoApproval(call)) return { response: {} };
    if (!this.#settings.trustWorkspace) return { response: hookDecision('ask') };
    // A trusted repository's PermissionRequest hook could answer before we do, so the decision is made here instead.
    // An approved call still comes back as a permission request, in case another hook rewrites its input.
    return this.#approval(call, (reply) => {
      if (reply.type !== 'approve') return hookDenial(reply);
      this.#approved.set(call.id, call.input);
      return hookDecision('ask');
    });
  }

  /** A sub-agent's own calls pass the hook too, but isolating one makes a worktree or leaves the machine. */
  #needsNoApproval({ tool, input }: ToolCall): boolean {
    if (tool === 'Agent') return input.isolation === undefined;
    return tool === 'AskUserQuestion' || isLeftToClaude(tool, this.#settings.providerOptions);
  }

  #onPermission(call: ToolCall): Handling {
    const approved = isDeepStrictEqual(this.#approved.get(call.id), call.input);
    this.#approved.delete(call.id);
    if (approved) return { response: { behavior: 'allow' } };
    if (call.tool === 'AskUserQuestion') return question(call.input);
    return this.#approval(call, (reply) => (reply.type === 'approve' ? { behavior: 'allow' } : denial(reply)));
  }

  #approval({ id, tool, input }: ToolCall, encode: Encoder): Handling {
    const action = describeAction(tool, input, this.#place);
    const path = action.type === 'edit' ? action.paths?.[0] : undefined;
    const diff = path && proposedDiff(path, input, this.#settings.cwd);
    return {
      ask: { kind: 'approval', tool, toolCallId: id, input, action: { ...action, ...(diff && { diff }) } },
      encode,
    };
  }

  async #settle(id: string, reply: Reply): Promise<void> {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (pending) await this.#channel.reply(id, pending.encode(reply));
  }
}

function question(input: ToolInput): Handling {
  const asked = QuestionInput.safeParse(input).data?.questions;
  if (!asked) return { response: denial({ type: 'deny', reason: 'The host could not read these questions.' }) };
  const questions = asked.map(({ question: text, options, multiSelect: multiple = false }, index) => ({
    id: `q${index + 1}`,
    text,
    options,
    multiple,
    freeText: true,
  }));
  const byText = (answers: Answers): object =>
    Object.fromEntries(questions.map(({ id, text }) => [text, [answers[id]].flat().join(', ')]));
  return {
    ask: { kind: 'question', questions },
    encode: (reply) =>
      reply.type === 'answer'
        ? { behavior: 'allow', updatedInput: { ...input, answers: byText(reply.answers) } }
        : denial(reply),
  };
}

function hookDecision(permissionDecision: 'ask' | 'deny', permissionDecisionReason?: string): object {
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason } };
}

function hookDenial(reply: Reply): object {
  return { ...hookDecision('deny', reasonOf(reply)), continue: reply.type !== 'cancel' };
}

function denial(reply: Reply): object {
  return { behavior: 'deny', message: reasonOf(reply), interrupt: reply.type === 'cancel' };
}

function reasonOf(reply: Reply): string {
  return (reply.type === 'deny' && reply.reason) || 'The user did not allow this.';
}

/** A write fails only when the process is gone, and the connection reports that. */
function ignore(): void {}
