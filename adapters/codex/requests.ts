import type { Action, Answers, Ask, Reply } from '../../machines/contract/index.js';
import { describeForm } from './forms.js';
import type { AsyncQuestions, ServerRequest } from './frames.js';
import type { ToolNamer } from './mcp-servers.js';
import { withoutShell } from './own-shell.js';
import { askRuleOf } from './owner-rules.js';

/** One of Codex's requests in our words, and how to put a reply in its words. */
interface Handling {
  ask: Ask | Promise<Ask>;
  /** Throws `invalid_response` for a reply that cannot be sent. */
  encode(reply: Reply): object;
}

/** What a request leaves out of the call that it is about. */
interface Calls {
  workspace?: string;
  /** What the patch with an item's id would do. */
  patchOf(itemId: string): Action | Promise<Action>;
  nameTool: ToolNamer;
  /** The id of an MCP call. */
  claimCall(name: string, input: unknown): string | undefined;
}

const NO_CALLS: Calls = {
  patchOf: () => ({ type: 'edit' }),
  nameTool: (_, tool) => tool,
  claimCall: () => undefined,
};

/** The reply to a request that belongs to no turn. */
export function refusalOf(request: ServerRequest): object {
  return describeRequest(request, NO_CALLS).encode({ type: 'deny' });
}

/** Translates a request. */
export function describeRequest({ method, params }: ServerRequest, calls: Calls): Handling {
  switch (method) {
    case 'item/commandExecution/requestApproval': {
      const { itemId: toolCallId, networkApprovalContext: target, ...input } = params;
      const action: Action = target
        ? { type: 'network', url: `${target.protocol}://${target.host}` }
        : { type: 'command', command: input.command && withoutShell(input.command) };
      const isElsewhere = input.cwd !== undefined && input.cwd !== calls.workspace;
      const askRule = askRuleOf(input.reason);
      return {
        ask: {
          kind: 'approval',
          tool: 'exec_command',
          toolCallId,
          input,
          action,
          ...(askRule && { askRule }),
          ...(isElsewhere && { cwd: input.cwd }),
        },
        encode: decision,
      };
    }
    case 'item/fileChange/requestApproval': {
      const { itemId: toolCallId, ...input } = params;
      const askOf = (action: Action): Ask => ({ kind: 'approval', tool: 'apply_patch', toolCallId, input, action });
      const patch = calls.patchOf(toolCallId);
      return { ask: patch instanceof Promise ? patch.then(askOf) : askOf(patch), encode: decision };
    }
    case 'item/permissions/requestApproval': {
      const { itemId: toolCallId, ...input } = params;
      const { permissions } = input;
      // Access to a folder lets any command write there, so it is never an `edit`, which a mode may allow unasked.
      const action: Action = { type: permissions.fileSystem ? 'command' : 'network' };
      return {
        ask: { kind: 'approval', tool: 'request_permissions', toolCallId, input, action },
        encode: ({ type }) => ({ permissions: type === 'approve' ? permissions : {}, scope: 'turn' }),
      };
    }
    case 'item/tool/requestUserInput':
      return questionsOf(params);
    case 'mcpServer/elicitation/request':
      return elicitation(params, calls);
  }
}

/** Never `acceptForSession` or an amendment: the runtime holds grants, and an amendment is saved in the user's rules. */
function decision(reply: Reply): object {
  return { decision: verdict(reply) };
}

function verdict({ type }: Reply): string {
  return { approve: 'accept', answer: 'accept', deny: 'decline', cancel: 'cancel' }[type];
}

function questionsOf(params: ServerRequest<'item/tool/requestUserInput'>['params']): Handling {
  const questions = params.questions.map(({ id, question: text, options, isOther }) => ({
    id,
    text,
    options,
    multiple: false,
    freeText: isOther || !options,
  }));
  return {
    ask: { kind: 'question', questions },
    encode(reply) {
      const given = Object.entries(reply.type === 'answer' ? reply.answers : {});
      return { answers: Object.fromEntries(given.map(([id, answer]) => [id, { answers: [answer].flat() }])) };
    },
  };
}

/** This one request is both Codex's approval of an MCP tool and a server's own form. */
function elicitation(params: ServerRequest<'mcpServer/elicitation/request'>['params'], calls: Calls): Handling {
  const { serverName, message, url, requestedSchema, _meta: meta } = params;
  if (meta?.codex_approval_kind === 'mcp_tool_call') {
    // An older Codex names the tool only in its question, and a rule has to find it.
    const tool = calls.nameTool(serverName, meta.tool_name ?? / run tool "(.+)"\?$/.exec(message)?.[1] ?? message);
    const toolCallId = calls.claimCall(tool, meta.tool_params);
    return {
      ask: { kind: 'approval', tool, toolCallId, input: meta.tool_params, action: { type: 'tool' } },
      encode: (reply) => ({ action: verdict(reply), content: reply.type === 'approve' ? {} : null }),
    };
  }
  const form = describeForm([`${serverName}: ${message}`, url].filter(Boolean).join('\n'), requestedSchema);
  return {
    ask: form.ask,
    encode: (reply) => ({ action: verdict(reply), content: reply.type === 'answer' ? form.fill(reply.answers) : null }),
  };
}

/** Translates questions that the model asked in a message. Their answer is a message of the user's. */
export function describeAsyncQuestions(asked: AsyncQuestions): { ask: Ask; answerText(answers: Answers): string } {
  const questions = asked.map(({ title: text, options }, index) => ({
    id: `q${index + 1}`,
    text,
    options: options?.map((label) => ({ label })),
    multiple: false,
    freeText: true,
  }));
  return {
    ask: { kind: 'question', questions },
    answerText: (answers) => questions.map(({ id, text }) => `> ${text}\n${answers[id]}`).join('\n\n'),
  };
}
