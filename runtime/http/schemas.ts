import { z } from 'zod';
import { nestsTooDeep } from '../../machines/index.js';
import { PERMISSION_MODES, type TranscriptRow } from '../index.js';

// What clients send is checked by these schemas. What they get is typed by them, and the OpenAPI document has both.

/** An id or a name. */
export const name = z
  .string()
  .min(1)
  .max(200)
  .refine((text) => !/[\p{Cc}\p{Cs}]/u.test(text), 'expected no control character');

/** A permission mode. */
const mode = z.enum(PERMISSION_MODES).meta({ id: 'PermissionMode' });

const pattern = z.string().max(1000);

/** The runtime checks the pattern itself. */
const rule = z
  .union(
    [
      pattern,
      z.strictObject({ command: pattern }),
      z.strictObject({ read: pattern }),
      z.strictObject({ edit: pattern }),
      z.strictObject({ network: pattern }),
      z.strictObject({ tool: pattern }),
    ],
    { error: 'expected a command, or exactly one of "command", "read", "edit", "network" and "tool" with a pattern' },
  )
  .meta({ id: 'Rule' });

const ruleList = z.array(rule).max(100).optional();

/** A client's own rules. */
const rules = z
  .strictObject({ allow: ruleList, ask: ruleList, deny: ruleList })
  .meta({ id: 'Rules', description: "They add to the agent's. None may allow more than the server's widest mode." });

const MAX_DEPTH = 32;

/** JSON of the client's own. What is nested deeply enough to overflow the stack would spoil every listing. */
export const metadata = z
  .record(z.string(), z.unknown())
  .refine((value) => !nestsTooDeep(value, MAX_DEPTH), `expected at most ${MAX_DEPTH} levels of nesting`);

/** A limit. */
export const amount = z
  .strictObject({ usd: z.number().positive(), tokens: z.int().positive().describe('Output and uncached input.') })
  .partial();

/** What a session or a turn may spend. The agent's own budget holds too. */
export const budget = amount
  .extend({
    id: name.optional().describe('All of yours that name it share it.'),
    onExceeded: z.enum(['fail', 'ask']).optional(),
  })
  .meta({ id: 'Budget' });

const spent = z.object({ usd: z.number(), tokens: z.number() });

/** Where a budget with an id stands. */
export const sharedBudget = z
  .object({ id: z.string(), owner: z.string().optional(), limit: amount, spent, raisable: z.boolean() })
  .meta({ id: 'SharedBudget' });

/** All that a client may set of a session. */
export const newSession = z.strictObject({
  agent: name,
  cwd: z
    .string()
    .min(1)
    .optional()
    .describe("Under a root, or relative to the first. Default: the agent's, or that root."),
  model: name.optional(),
  permissions: mode.optional(),
  rules: rules.optional(),
  onUsageLimit: z.enum(['fail', 'wait']).optional(),
  checkpoints: z.boolean().optional().describe('Records the files around each turn, for its diff and a rewind.'),
  storeConversation: z.literal(false).optional().describe("Keeps the agent's own conversation out of the store."),
  budget: budget.optional(),
  threadId: name.optional(),
  metadata: metadata.optional(),
  workspace: z
    .strictObject({ type: z.literal('worktree'), id: name })
    .optional()
    .describe('A worktree to work in.'),
});

/** A decision on a request. */
export const response = z
  .discriminatedUnion('type', [
    z.strictObject({
      type: z.literal('approve'),
      scope: z.enum(['once', 'session']).optional(),
      rule: rule.optional(),
    }),
    z.strictObject({ type: z.literal('deny'), reason: z.string().optional() }),
    z.strictObject({
      type: z.literal('answer'),
      answers: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
    }),
    z.strictObject({ type: z.literal('cancel') }),
  ])
  .meta({ id: 'Response' });

/** The rule that would allow a request from now on. */
export const suggestion = z.object({
  rule: rule.optional().describe('Absent if no rule that you may add covers just this.'),
  canWiden: z.boolean().describe('Whether the server takes other rules of its type from you.'),
});

/** Every failure. */
export const errorBody = z
  .object({
    error: z.object({
      code: z.string(),
      message: z.string(),
      retryable: z.boolean(),
      uncertain: z.boolean(),
      resetsAt: z.number().optional(),
      outOfCredit: z.boolean().optional(),
      turnId: z.string().optional(),
      faults: z
        .array(z.object({ field: z.string(), problem: z.string() }))
        .optional()
        .describe('The fields that were refused, for a form. A problem reads on from the name of its field.'),
    }),
  })
  .meta({ id: 'Error' });

/** Where a session stands. */
export const sessionState = z.enum(['idle', 'busy', 'asleep', 'retired', 'closed']);

/** A session in a listing. */
export const session = z
  .object({
    id: z.string(),
    title: z.string().optional().describe('Its `metadata.title`, or else the start of its first prompt.'),
    agent: z.string(),
    kind: z.string(),
    state: sessionState,
    live: z.boolean(),
    needsInput: z.boolean(),
    cwd: z.string(),
    sourceCwd: z.string().optional(),
    permissions: mode,
    aboveCeiling: z.boolean().describe('If so, it can be read, cancelled and closed, but not prompted or answered.'),
    checkpoints: z.literal(true).optional(),
    model: z.string().optional(),
    usage: z
      .object({
        inputTokens: z.number(),
        outputTokens: z.number(),
        cachedInputTokens: z.number(),
        costUsd: z.number().optional(),
      })
      .optional(),
    nativeId: z.string().optional(),
    turnId: z.string().optional(),
    postponed: z
      .object({ since: z.number(), resetsAt: z.number().optional() })
      .optional()
      .describe('Set while that turn waits for a usage limit.'),
    threadId: z.string().optional(),
    owner: z.string().optional(),
    org: z.string().optional(),
    metadata: metadata.optional(),
    createdAt: z.number(),
    updatedAt: z.number(),
    cursor: z.string(),
  })
  .meta({ id: 'Session' });

/** A session with its transcript. */
export const snapshot = z
  .object({
    session,
    rows: z.array(
      z
        .object({ type: z.string(), seq: z.int(), at: z.number(), turnId: z.string().nullable() })
        .meta({ additionalProperties: true, description: 'A transcript row. Its other fields depend on its type.' }),
    ),
    seq: z.int(),
  })
  .meta({ id: 'Snapshot' });

/** Names a turn. */
export const turn = z.object({ sessionId: z.string(), turnId: z.string() }).meta({ id: 'Turn' });

/** The reply to a cancel. */
export const cancellation = z.object({ cancelling: z.boolean().describe('False if the turn had ended.') });

const requestHeader = z.object({
  id: z.string(),
  sessionId: z.string(),
  turnId: z.string(),
  status: z.enum(['pending', 'parked', 'resolved', 'expired']),
  parentToolCallId: z.string().optional(),
  title: z
    .string()
    .optional()
    .describe('Set only if a program or a budget asks, and no agent. Show it in place of the tool.'),
  body: z.string().optional().describe('Plain text that goes with the title.'),
  response: response.optional().describe('What it was resolved with.'),
});

/** An approval or a question. */
export const request = z
  .discriminatedUnion('kind', [
    requestHeader.extend({
      kind: z.literal('approval'),
      tool: z.string(),
      toolCallId: z.string().optional(),
      input: z.unknown().optional(),
      action: z.object({
        type: z.enum(['read', 'edit', 'command', 'network', 'tool']),
        command: z.string().optional(),
        paths: z.array(z.string()).optional(),
        diff: z.string().optional(),
        url: z.string().optional(),
      }),
      cwd: z.string().optional(),
      askRule: z.string().optional(),
      budget: z
        .object({
          id: z.string().optional(),
          scope: z.enum(['agent', 'session', 'turn']),
          limit: amount,
          spent,
          raiseTo: amount,
        })
        .optional()
        .describe('Set on a request to raise a budget.'),
    }),
    requestHeader.extend({
      kind: z.literal('question'),
      questions: z.array(
        z.object({
          id: z.string(),
          text: z.string(),
          options: z.array(z.object({ label: z.string(), description: z.string().optional() })).optional(),
          multiple: z.boolean(),
          freeText: z.boolean(),
          optional: z.literal(true).optional().describe('Set if it may be left unanswered.'),
        }),
      ),
      schema: metadata.optional(),
    }),
  ])
  .meta({ id: 'Request' });

/** An agent on offer. */
export const agent = z
  .object({
    name: z.string(),
    kind: z.string(),
    source: z.enum(['kind', 'declared', 'stored']),
    editable: z.boolean(),
    cwd: z.string().optional(),
    model: z.string().optional(),
    permissions: mode.optional(),
    authType: z.string().optional(),
  })
  .meta({ id: 'Agent' });

/** What a client may choose. */
export const choices = z.object({
  owner: z.string().optional(),
  agents: z.array(agent),
  kinds: z.array(
    z.object({
      kind: z.string(),
      label: z.string(),
      addable: z.boolean().describe('Whether you may store an agent of this kind.'),
      defaultAuth: z.string(),
      credentials: z.array(z.object({ auth: z.enum(['apiKey', 'oauthToken', 'credential']), via: z.string() })),
      capabilities: z.record(z.string(), z.enum(['native', 'emulated', 'unsupported'])),
    }),
  ),
  roots: z.array(z.string()),
  maxPermissions: mode,
  permissions: z.array(mode),
  manageAgents: z.boolean(),
  watchesMachines: z.boolean(),
});

const transition = z.object({ source: z.string(), targets: z.array(z.string()), label: z.string() });

/** A machine's definition. Its states are listed parents first, from the root. */
export const chart = z.object({
  id: z.string(),
  states: z.array(
    z.object({
      id: z.string(),
      key: z.string(),
      parent: z.string().optional(),
      type: z.enum(['atomic', 'compound', 'parallel', 'final', 'history']),
      initial: z.string().optional(),
      description: z.string().optional(),
    }),
  ),
  transitions: z.array(transition),
});

const stateIds = z.array(z.string());

/** What a session's machines are doing. */
export const machines = z.object({
  actors: z.array(
    z.object({
      id: z.string(),
      machine: z.string(),
      running: z.boolean(),
      states: stateIds.describe('Empty if its parent has stopped it.'),
      subject: z.string().optional().describe("A request's id, or what a command carries."),
    }),
  ),
  transitions: z.array(
    z.object({
      index: z.int(),
      at: z.number(),
      actor: z.string(),
      machine: z.string(),
      event: z.string(),
      taken: z.array(transition).describe("As in the machine's definition. A machine's start has none."),
      from: stateIds,
      to: stateIds,
    }),
  ),
});

/** The body of every failure. */
export type ErrorBody = z.infer<typeof errorBody>;
/** A session as the API gives it. */
export type SessionBody = z.infer<typeof session>;
/** The body of a transcript, and the data of a `snapshot` event. */
export type SnapshotBody = Omit<z.infer<typeof snapshot>, 'rows'> & { rows: TranscriptRow[] };
/** An agent as the API gives it. */
export type AgentBody = z.infer<typeof agent>;
/** The body of `GET /options`. */
export type ChoicesBody = z.infer<typeof choices>;
/** The body of `GET /requests/{id}/rule`. */
export type SuggestionBody = z.infer<typeof suggestion>;
/** A budget of `GET /budgets`. */
export type BudgetBody = z.infer<typeof sharedBudget>;
/** One machine of `GET /machines`. */
export type ChartBody = z.infer<typeof chart>;
/** The body of `GET /sessions/{id}/machines`. */
export type MachinesBody = z.infer<typeof machines>;
