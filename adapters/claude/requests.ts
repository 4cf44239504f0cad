import { isDeepStrictEqual } from 'node:util';
import type { Action, AgentTurn, Answers, Ask, Files, Reply } from '../../machines/contract/index.js';
import { messageOf, restrictionsIn } from '../../machines/contract/index.js';
import { describeAction, type PathBase } from './actions.js';
import { findAskRule } from './ask-rules.js';
import type { ControlChannel } from './channel.js';
import { proposedDiff } from './diffs.js';
import { withoutMentions } from './expansion.js';
import { ControlRequest, type Frame, QuestionInput, type ToolInput } from './frames.js';
import { hostToolName } from './host-tools.js';
import type { Screen } from './instructions.js';
import { ANSWER_TOOL } from './launch.js';
import { type ClaudeSettings, isLeftToClaude, loadsOthersCode } from './options.js';
import type { SkillReads } from './skill-mentions.js';

/** Not even a rule is about these. */
const NEVER_JUDGED = new Set(['AskUserQuestion', 'TaskStop', ANSWER_TOOL]);

/** Claude Code still asks about a skill whose front matter grants tools or has hooks. */
const HARMLESS = new Set([...NEVER_JUDGED, 'Skill']);

interface ToolCall {
  id?: string;
  /** The call that started the sub-agent which makes this one. */
  parent?: string;
  tool: string;
  input: ToolInput;
  /** Whether an ask rule is why Claude Code asks. It is undefined where that is not known, as in the hook. */
  byRule?: boolean;
  rulesOnly?: true;
  /** What it does, where its input does not say. */
  action?: Action;
}

/** Stands for a rule that Claude Code applied and did not name. */
const SOME_RULE = 'permissions.ask';

type Encoder = (reply: Reply) => object;

type Approval = { ask: Ask | Promise<Ask>; encode: Encoder };

/** A request is answered at once, or once the turn has decided. */
type Handling = ({ response: object } | Approval) & { hooked?: ToolCall };

const NO_TURN: Reply = { type: 'deny', reason: 'No turn is running.' };

/** Gives each of Claude Code's requests exactly one reply, from the turn where a decision is needed. */
export class Requests {
  /** The ask rules that Claude Code has loaded. */
  askRules: readonly string[] = [];
  readonly #channel: ControlChannel;
  readonly #settings: ClaudeSettings;
  readonly #base: PathBase;
  readonly #files: Files;
  readonly #screen: Screen;
  readonly #skillReads: SkillReads;
  readonly #pending = new Map<string, { encode: Encoder; hooked?: ToolCall; withdraw(): void }>();
  /** The inputs that were approved in the hook, by tool call, so that nobody is asked about them twice. */
  readonly #approved = new Map<string | undefined, { input: ToolInput; byRule: boolean }>();
  /** The call that started each sub-agent, by the id of that sub-agent and of each of its own calls. */
  readonly #parents = new Map<string | undefined, string>();

  constructor(
    channel: ControlChannel,
    settings: ClaudeSettings,
    base: PathBase,
    { files, screen, skillReads }: { files: Files; screen: Screen; skillReads: SkillReads },
  ) {
    this.#screen = screen;
    this.#skillReads = skillReads;
    this.#files = files;
    this.#channel = channel;
    this.#settings = settings;
    this.#base = base;
  }

  /** Serves a request. Returns false if it was not understood, and so was refused. */
  serve({ request_id: id, request }: Frame<'control_request'>, turn: Pick<AgentTurn, 'ask'> | undefined): boolean {
    const handling = this.#handle(request, turn !== undefined);
    if (!handling) this.#channel.refuse(id, 'The host does not support this request.').catch(ignore);
    else if ('response' in handling) this.#reply(id, handling.response, handling.hooked).catch(ignore);
    else if (!turn) {
      Promise.resolve(handling.ask).catch(ignore);
      this.#channel.reply(id, handling.encode(NO_TURN)).catch(ignore);
    } else {
      // The turn may reply before `ask` returns.
      this.#pending.set(id, { ...handling, withdraw: () => withdraw() });
      const withdraw = turn.ask(handling.ask, (reply) => this.#settle(id, reply));
    }
    return handling !== undefined;
  }

  /** Notes which tool call started a sub-agent. */
  taskStarted(taskId: string, toolCallId: string): void {
    this.#parents.set(taskId, toolCallId);
  }

  /** The call that started the sub-agent which made a call. */
  parentOf(toolCallId: string | undefined): string | undefined {
    return this.#parents.get(toolCallId);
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
    this.#parents.clear();
  }

  #handle(raw: unknown, inTurn: boolean): Handling | undefined {
    const request = ControlRequest.safeParse(raw).data;
    if (!request) return undefined;
    if (request.subtype === 'can_use_tool') {
      const { tool_use_id: id, tool_name: tool, input, agent_id: agent } = request;
      const { decision_reason_type: reason, matched_ask_rule: rule } = request;
      // Of a compound command, it says only that one part asks for a reason of its own.
      const otherwise = reason === 'subcommandResults' ? undefined : false;
      const byRule = reason === 'rule' || rule !== undefined || otherwise;
      return this.#onPermission({ id, parent: this.#parents.get(agent), tool, input, byRule });
    }
    const { tool_use_id: id, tool_name: tool, tool_input: input, agent_id: agent, cwd } = request.input;
    const parent = this.#parents.get(agent);
    if (id && parent) this.#parents.set(id, parent);
    this.#base.cwd = cwd ?? this.#base.cwd;
    const call = { id, parent, tool, input };
    return inTurn ? { ...this.#onHook(call), hooked: call } : { response: hookDenial(NO_TURN) };
  }

  #onHook(call: ToolCall): Handling {
    // The runtime applies the mode to a host tool when it is called.
    if (hostToolName(call.tool, this.#settings.tools)) return { response: hookOutput({ permissionDecision: 'allow' }) };
    const changes = this.#changesTo(call);
    const isRestricted = restrictionsIn(this.#settings.rules).length > 0;
    if (this.#needsNoApproval(call)) {
      const reads = call.tool === 'Skill' ? this.#skillReads(call.input, this.#base) : undefined;
      if (!reads && (!isRestricted || NEVER_JUDGED.has(call.tool))) return { response: hookOutput(changes) };
      const encode = (reply: Reply): object => (reply.type === 'approve' ? hookOutput(changes) : hookDenial(reply));
      const approval = (): Approval =>
        this.#approval({ ...call, byRule: false, ...(!call.action && { rulesOnly: true }) }, encode);
      if (!reads) return approval();
      const ask = reads.then((action) => {
        call.action = action;
        return approval().ask;
      });
      return { ask, encode };
    }
    const asking = hookOutput({ permissionDecision: 'ask', ...changes });
    if (!loadsOthersCode(this.#settings) && this.#settings.deniedPaths.length === 0) return { response: asking };
    // Another's PermissionRequest hook could answer before we do, and so could the rules that hide denied paths from a
    // search. So the decision is made here instead.
    // An approved call still comes back as a permission request, in case another hook rewrites its input.
    return this.#approval(call, (reply, byRule) => {
      if (reply.type !== 'approve') return hookDenial(reply);
      this.#approved.set(call.id, { input: changes.updatedInput ?? call.input, byRule });
      return asking;
    });
  }

  #needsNoApproval({ tool, input }: ToolCall): boolean {
    // A sub-agent's own calls pass the hook too. But isolating one makes a worktree or leaves the machine, and a
    // plugin's definition, whose name has a colon, can ask for that.
    if (tool === 'Agent') return input.isolation === undefined && !String(input.subagent_type).includes(':');
    return HARMLESS.has(tool) || isLeftToClaude(tool, this.#settings.providerOptions);
  }

  #changesTo({ tool, input }: ToolCall): { updatedInput?: ToolInput } {
    const args = tool === 'Skill' && withoutMentions(input.args);
    if (args) return { updatedInput: { ...input, args } };
    // A sub-agent that outlasted its turn would outlast that turn's mode, and have nobody to ask.
    const applies = tool === 'Agent' && this.#settings.background;
    return applies ? { updatedInput: { ...input, run_in_background: false } } : {};
  }

  #onPermission(call: ToolCall): Handling {
    const earlier = this.#approved.get(call.id);
    this.#approved.delete(call.id);
    const approved = isDeepStrictEqual(earlier?.input, call.input) || hostToolName(call.tool, this.#settings.tools);
    if (approved && (!call.byRule || earlier?.byRule)) return { response: { behavior: 'allow' } };
    if (call.tool === 'AskUserQuestion') return question(call);
    return this.#approval(call, (reply) => (reply.type === 'approve' ? { behavior: 'allow' } : denial(reply)));
  }

  /** `encode` also learns whether the request named an ask rule. */
  #approval(call: ToolCall, encode: (reply: Reply, byRule: boolean) => object): Approval {
    const { id, parent, tool, input, byRule, rulesOnly } = call;
    const { cwd } = this.#settings;
    const action = this.#actionOf(call);
    const path = action.type === 'edit' ? action.paths?.[0] : undefined;
    const more = {
      ...(rulesOnly && { rulesOnly }),
      ...(action.type === 'command' && this.#base.cwd !== cwd && { cwd: this.#base.cwd }),
    };
    const ask = { kind: 'approval', tool, toolCallId: id, parentToolCallId: parent, input, action, ...more } as const;
    const mayHaveRule = byRule ?? this.askRules.length > 0;
    let askRule: string | undefined;
    const inspect = async (): Promise<Ask> => {
      const diff = path && (await proposedDiff(this.#files, path, input, cwd));
      const anchors = { cwd, home: this.#base.home };
      if (mayHaveRule) askRule = await findAskRule(this.askRules, ask, anchors, this.#files);
      if (byRule) askRule ??= SOME_RULE;
      return { ...ask, ...(diff && { action: { ...action, diff } }), ...(askRule && { askRule }) };
    };
    return { ask: path || mayHaveRule ? inspect() : ask, encode: (reply) => encode(reply, askRule !== undefined) };
  }

  #actionOf({ tool, input, action }: ToolCall): Action {
    return action ?? describeAction(tool, input, this.#base);
  }

  async #settle(id: string, reply: Reply): Promise<void> {
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (pending) await this.#reply(id, pending.encode(reply), reply.type === 'approve' ? pending.hooked : undefined);
  }

  /** Every call passes the hook, so one that gets through is screened there. */
  async #reply(id: string, response: object, hooked: ToolCall | undefined): Promise<void> {
    try {
      if (hooked) await this.#screen(this.#actionOf(hooked), this.#base);
    } catch (error) {
      const reason = messageOf(error);
      return this.#channel.reply(id, hookDenial({ type: 'deny', reason }));
    }
    await this.#channel.reply(id, response);
  }
}

function question({ input, parent }: ToolCall): Handling {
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
    ask: { kind: 'question', questions, parentToolCallId: parent },
    encode: (reply) =>
      reply.type === 'answer'
        ? { behavior: 'allow', updatedInput: { ...input, answers: byText(reply.answers) } }
        : denial(reply),
  };
}

function hookOutput(fields: object): object {
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...fields } };
}

function hookDenial(reply: Reply): object {
  const output = hookOutput({ permissionDecision: 'deny', permissionDecisionReason: reasonOf(reply) });
  return { ...output, continue: reply.type !== 'cancel' };
}

function denial(reply: Reply): object {
  return { behavior: 'deny', message: reasonOf(reply), interrupt: reply.type === 'cancel' };
}

function reasonOf(reply: Reply): string {
  return (reply.type === 'deny' && reply.reason) || 'The user did not allow this.';
}

/** A write fails only when the process is gone, and the connection reports that. */
function ignore(): void {}
