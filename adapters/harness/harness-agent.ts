import { z } from 'zod';
import { ReinsError } from '../../machines/contract/index.js';
import { credentialsAmong } from '../shared/environment.js';

/** A `HarnessAgent` from `@ai-sdk/harness/agent`. The arguments are left open, since only the SDK can name their types. */
export interface HarnessAgentLike {
  readonly harnessId: string;
  createSession(options: never): Promise<unknown>;
  stream(options: never): Promise<HarnessStream>;
  continueStream(options: never): Promise<HarnessStream>;
}

/** The calls as Reins makes them. */
export interface HarnessAgent {
  readonly harnessId: string;
  createSession(options: {
    sessionId?: string;
    resumeFrom?: unknown;
    abortSignal?: AbortSignal;
  }): Promise<HarnessSession>;
  stream(options: Call & { prompt: unknown }): Promise<HarnessStream>;
  continueStream(options: Call & Continuations): Promise<HarnessStream>;
}

/** One conversation of a `HarnessAgent`. The SDK's published types leave out the two getters. */
export interface HarnessSession {
  hasUnfinishedTurn(): boolean;
  getSessionWorkDir(): string;
  getSandboxSession(): HarnessSandbox;
  /** Stops the harness and its sandbox, and gives the state to resume from. */
  stop(): Promise<{ data?: unknown; continueFrom?: unknown }>;
}

/** The place where a harness's tools run. */
export interface HarnessSandbox {
  run(options: { command: string }): PromiseLike<{ exitCode: number; stdout: string; stderr: string }>;
  writeBinaryFile(options: { path: string; content: Uint8Array }): PromiseLike<void>;
}

/** A turn, up to its end or to the next point where it needs an answer. */
export interface HarnessStream {
  readonly fullStream: AsyncIterable<unknown>;
}

/** The answers with which a turn goes on. */
export interface Continuations {
  toolApprovalContinuations?: readonly unknown[];
  toolResultContinuations?: readonly unknown[];
}

type Call = { session: HarnessSession; abortSignal?: AbortSignal };

/** What an agent's settings mean for Reins. */
export interface Traits {
  /** Why it may act without asking, as the change that would mend that. Absent if it asks. */
  unasked?: string;
  /** Whether its sandbox can be had again once stopped. */
  resumable: boolean;
  /** The tools that it declares, each with its kind if it has one. */
  tools: ReadonlyMap<string, string | undefined>;
  /** The credentials in its `headers`. Those that its harness was made with are out of reach. */
  secrets: string[];
}

const method = z.custom((value) => typeof value === 'function');
const status = z.union([z.string(), z.object({ type: z.string() }).transform(({ type }) => type)]);

// The SDK's types call `settings` private, but nothing else says whether an agent will ask.
const agentShape = z.object({
  createSession: method,
  stream: method,
  continueStream: method,
  tools: z.record(z.string(), z.object({ toolUseKind: z.string().optional() })),
  settings: z.object({
    permissionMode: z.string().nullish(),
    sandbox: z.object({ resumeSession: z.unknown().optional() }).nullish(),
    tools: z.record(z.string(), z.unknown()).nullish(),
    toolApproval: z.record(z.string(), status.optional()).nullish(),
    headers: z.record(z.string(), z.string().default('')).nullish(),
    prepareCall: z.unknown().optional(),
    stopWhen: z.unknown().optional(),
  }),
});

type Settings = z.infer<typeof agentShape>['settings'];

/** Reads an agent's settings, and refuses one that no session could run on. */
export function traitsOf(agent: HarnessAgentLike): Traits {
  const { data } = agentShape.safeParse(agent);
  if (!data) {
    throw new ReinsError(
      'invalid_options',
      'harnessAdapter() needs a HarnessAgent from @ai-sdk/harness/agent. It is tested with version 1.0.121.',
    );
  }
  const { settings, tools } = data;
  if (!settings.sandbox) throw new ReinsError('invalid_options', 'The HarnessAgent has no "sandbox". Give it one.');
  if (settings.stopWhen) {
    throw new ReinsError(
      'unsupported',
      'A HarnessAgent with "stopWhen" leaves turns unfinished. Use timeouts.turn instead.',
    );
  }
  return {
    unasked: whyUnasked(settings),
    resumable: typeof settings.sandbox.resumeSession === 'function',
    tools: new Map(Object.entries(tools).map(([name, { toolUseKind }]) => [name, toolUseKind])),
    secrets: credentialsAmong(settings.headers ?? {}),
  };
}

function whyUnasked({ permissionMode, tools, toolApproval, prepareCall }: Settings): string | undefined {
  // The harness's own `allow-edits` would edit `.git` and an agent's settings unasked, which ours does not.
  if (permissionMode !== 'allow-reads') return "Build it with permissionMode: 'allow-reads'";
  if (prepareCall) return 'Build it without "prepareCall", which can add tools';
  const isRuled = (name: string): boolean =>
    ['user-approval', 'approved', 'denied'].includes(toolApproval?.[name] ?? '');
  const free = Object.keys(tools ?? {}).find((name) => !isRuled(name));
  return free && `Set its toolApproval.${free} to 'user-approval', or to 'approved' if that tool changes nothing`;
}
