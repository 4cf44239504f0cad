// What clients, workers and workflows agree on. All that is typed here is recorded in workflow history. Workflows load
// this file, so it imports only types.
import type {
  ErrorInfo,
  JsonSchema,
  PlacedRun,
  RunOptions,
  SessionOptions,
  SessionOverrides,
  TurnEnd,
  TurnOptions,
  Usage,
} from '../index.js';

export const DEFAULT_TASK_QUEUE = 'reins';
export const SESSION_WORKFLOW = 'reinsSession';
/** The update that has a worker hold the session, and the signals for a stored turn and for a close. */
export const MESSAGES = { place: 'place', turn: 'turn', closed: 'closed' } as const;
/** The `type` of an application failure whose one detail is an `ErrorInfo`. */
export const FAILURE_TYPE = 'ReinsError';
/** How long a silent worker is waited for. */
export const HEARTBEAT_TIMEOUT_MS = 10_000;
/** Temporal wants a bound on every activity. A turn has its own, and may wait for a person for long. */
export const UNBOUNDED = '3650 days';
/** The most JSON in one call or answer. Temporal warns of a larger payload, and refuses one of 2 MB. */
const MAX_PAYLOAD_BYTES = 256 << 10;

const START_OPTIONS = [
  ...['agent', 'id', 'resume', 'fork', 'threadId', 'owner', 'org', 'metadata', 'cwd', 'workspace', 'model'],
  ...['permissions', 'trustWorkspace', 'tools', 'background', 'onResumeFailure', 'timeouts', 'storeFailure'],
  ...['onUsageLimit', 'rules', 'budget', 'storeConversation'],
] as const satisfies (keyof SessionOptions)[];

/**
 * The session options that a cluster takes: `agent`, `id`, `resume`, `fork`, `threadId`, `owner`, `org`, `metadata`, `cwd`,
 * `workspace`, `model`, `permissions`, `rules`, `trustWorkspace`, `tools`, `background`, `onResumeFailure`, `onUsageLimit`,
 * `budget`, `timeouts`, `storeConversation` and `storeFailure`. Temporal records them, so none holds a secret, a prompt or
 * a function. The rest come from the agent's defaults.
 */
export type StartOptions = Pick<SessionOptions, (typeof START_OPTIONS)[number]>;

/** What a client may change as it has a session opened. */
export type OpenOptions = Pick<StartOptions, keyof SessionOverrides & keyof StartOptions>;

/** The options of `run` that stay in the client, or go through the store. */
const UNRECORDED = [
  ...['sessionId', 'timeoutMs', 'output', 'repairs', 'budget', 'whenBusy', 'signal', 'onRequest', 'whenAsked'],
  ...['onInterrupted', 'onConflict', 'onTurn', 'suspend'],
] as const satisfies (keyof RunOptions)[];

/**
 * The options of a cluster's `run`: those of {@link StartOptions}, and `sessionId`, `timeoutMs`, `output`, `repairs`,
 * `whenBusy`, `signal`, `onRequest`, `whenAsked`, `onInterrupted`, `onConflict`, `onTurn` and `suspend`.
 */
export type ClusterRunOptions<Output = unknown> = StartOptions & Pick<RunOptions<Output>, (typeof UNRECORDED)[number]>;

/**
 * The turn options that a workflow can give: `id`, `budget`, `metadata`, `model`, `permissions`, `onUsageLimit`, `repairs`,
 * `timeoutMs`, and those below.
 */
export interface WorkflowTurnOptions extends Pick<TurnOptions, (typeof TURN_OPTIONS)[number]> {
  /** A JSON Schema that the answer must fit. Default: the answer is plain text. */
  output?: JsonSchema;
  /** Whether the outcome has `text` and `output`, which are then in the history. Default: true. */
  answer?: boolean;
}

const TURN_OPTIONS = [
  'id',
  'budget',
  'metadata',
  'model',
  'permissions',
  'onUsageLimit',
  'repairs',
  'timeoutMs',
] as const;

/** How a turn ended, as a workflow sees it. */
export interface WorkflowOutcome<Output = unknown> {
  sessionId: string;
  turnId: string;
  status: TurnEnd;
  usage: Usage;
  /** How many actions were refused. */
  denials: number;
  error?: Omit<ErrorInfo, 'text'>;
  text?: string;
  output?: Output;
  /** Why `text` and `output` are only in the store. */
  omitted?: 'unwanted' | 'too_large';
}

/** Why a session is to be held. With no field, it is for a call that is on its way through the store. */
export interface Placement {
  /** Makes it a new session. */
  start?: StartOptions;
  /** Starts or opens it for one `run`. Its options are `StartOptions`. */
  run?: PlacedRun;
  /** For `open`, unless a worker holds it already. */
  overrides?: OpenOptions;
  /** `open` takes a retired session too, and `queued` takes only one that has an unfinished turn. */
  reason?: 'open' | 'queued';
}

/** The activities of a worker. */
export interface Activities {
  /** Gives the worker's own task queue, or null if it need not hold the session. */
  reinsPlace(sessionId: string, placement: Placement): Promise<string | null>;
  /** Lasts as long as a stored turn does, on the worker that holds its session. One that is gone has no `status`. */
  reinsTurn(sessionId: string, turnId: string): Promise<{ status?: TurnEnd; draining: boolean }>;
  reinsStartSession(options: StartOptions & { id: string }): Promise<void>;
  reinsRunTurn(
    sessionId: string,
    prompt: string,
    options: WorkflowTurnOptions & { id: string },
  ): Promise<WorkflowOutcome>;
  reinsCloseSession(sessionId: string, options: { force?: boolean }): Promise<void>;
}

/** Why these options must not be recorded, if they must not. */
export function faultOfStart(options: Partial<StartOptions>): string | undefined {
  const advice = "Make it a default of a stored agent, or of one that the workers declare, and pass that agent's name.";
  return faultOf(options, START_OPTIONS, 'session options', advice) ?? faultOfSize(options, 'session options');
}

/** Why the session of this `run` must not be recorded, if it must not. */
export function faultOfRun(options: ClusterRunOptions): string | undefined {
  if (typeof options !== 'object' || options === null) return 'Invalid run options: expected an object.';
  const recorded = Object.entries(options).filter(([name]) => !(UNRECORDED as readonly string[]).includes(name));
  return faultOfStart(Object.fromEntries(recorded));
}

/** Why this turn must not be recorded, if it must not. */
export function faultOfTurn(prompt: string, options: WorkflowTurnOptions): string | undefined {
  const advice = 'Send such a turn with a client, from an activity of yours.';
  if (typeof prompt !== 'string') return `Invalid prompt: a workflow can send only text. ${advice}`;
  if ('~standard' in Object(options?.output)) return 'Invalid turn options: in a workflow, "output" is a JSON Schema.';
  const allowed = [...TURN_OPTIONS, 'output', 'answer'];
  const tooLarge = faultOfSize([prompt, options], 'turn');
  return faultOf(options, allowed, 'turn options', advice) ?? (tooLarge && `${tooLarge} ${advice}`);
}

/** Whether a value's JSON is within the limit. */
export function fits(value: unknown): boolean {
  return new TextEncoder().encode(JSON.stringify(value)).length <= MAX_PAYLOAD_BYTES;
}

function faultOf(options: object, allowed: readonly string[], subject: string, advice: string): string | undefined {
  if (typeof options !== 'object' || options === null) return `Invalid ${subject}: expected an object.`;
  const [name] = Object.entries(options).find(([key, value]) => value !== undefined && !allowed.includes(key)) ?? [];
  return name && `Invalid ${subject}: ${JSON.stringify(name)} is not one that workflow history may record. ${advice}`;
}

function faultOfSize(value: unknown, subject: string): string | undefined {
  try {
    return fits(value)
      ? undefined
      : `Invalid ${subject}: workflow history takes ${MAX_PAYLOAD_BYTES >> 10} KiB at most.`;
  } catch {
    return `Invalid ${subject}: expected data that can be stored as JSON.`;
  }
}
