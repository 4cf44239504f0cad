import { ERROR_CODES, type ErrorCode, ReinsError } from '../contract/errors.js';
import type { Action, Ask, Request, Response } from '../contract/requests.js';
import type { Usage } from '../contract/usage.js';
import { combinations, samplesOf } from './schema-samples.js';

/** An event's payload, with a few words for the name of a test. */
export interface Sample {
  label: string;
  payload: object;
}

/** A question in the input of `fromAsk`. */
export interface AskedQuestion {
  id: string;
  options?: (string | { label: string })[];
  multiple?: boolean;
  freeText?: boolean;
}

/** The ids that every sample has. */
export const IDS = { sessionId: 'sample-session', turnId: 'sample-turn' };
/** It is large, so that a loop with a budget spends that in a few rounds. */
export const USAGE: Usage = { inputTokens: 100_000, outputTokens: 10_000, cachedInputTokens: 50_000, costUsd: 1 };

const OF_A_START: ErrorCode[] = [
  ...(['launch_failed', 'not_installed', 'auth', 'billing_route', 'mcp_failed', 'resume_failed', 'timeout'] as const),
  ...(['crashed', 'protocol', 'invalid_options', 'unsupported', 'unknown_agent', 'conflict', 'session_limit'] as const),
  ...(['session_retired', 'runtime_closed', 'workspace', 'seal_key', 'store', 'temporal', 'model'] as const),
];
/** These are for other calls. Any other code, also a new one, counts as a way for a turn to fail. */
const NOT_OF_A_TURN: ErrorCode[] = [
  ...(['invalid_response', 'request_expired', 'already_resolved', 'turn_not_running', 'unsaved_work'] as const),
  ...(['workflow_owned', 'workflow_ended', 'workflow_changed'] as const),
];
/** The first is the one that most paths take, so it is the most general. */
const OF_A_TURN = [...new Set(['agent_error', ...ERROR_CODES] as const)].filter(
  (code) => !NOT_OF_A_TURN.includes(code),
);
const UNCERTAIN: ErrorCode[] = ['timeout', 'crashed', 'protocol', 'frame_too_large', 'interrupted', 'session_retired'];

const ACTIONS: Action[] = [
  { type: 'command', command: 'make' },
  { type: 'edit', paths: ['/sample/a.txt'], diff: '' },
  { type: 'read', paths: ['/sample/a.txt'] },
  { type: 'network', url: 'https://example.com/' },
  { type: 'tool' },
];

/** How each kind of actor fails. A session's prompt fails as a turn does. */
export const FAILURES = {
  turn: failures(OF_A_TURN, { ...IDS, usage: USAGE }),
  session: failures(OF_A_START, {}),
  ask: failures(['cancelled', 'runtime_closed', 'store'], {}),
};

/** The commands that may come back as `agent.refused`. */
export const REFUSALS: Sample[] = (
  [
    ['respond', 'invalid_response'],
    ['respond', 'already_resolved'],
    ['steer', 'turn_not_running'],
    ['send', 'session_closed'],
  ] as const
).map(([command, code]) => ({ label: `${command} ${code}`, payload: { command, error: errorOf(code, {}) } }));

/** Results of `run`, whose `output` fits the schema if there is one. */
export function results(schema: object | undefined): Sample[] {
  const result = { status: 'completed', usage: USAGE, denied: [], ...IDS, cwd: '/sample' };
  if (!schema) return [{ label: '', payload: { output: { ...result, text: 'sample answer', output: undefined } } }];
  return samplesOf(schema).map(({ json, parsed }) => {
    const text = JSON.stringify(json);
    return { label: text, payload: { output: { ...result, text, output: parsed, outputSource: 'native' } } };
  });
}

/** What a person can respond to `fromAsk`. */
export function responses(questions: AskedQuestion[] = []): Sample[] {
  const answers = combinations(questions.map((question) => [question.id, answersTo(question)]));
  const accepted =
    questions.length > 0 ? answers.map((answers) => ({ type: 'answer', answers })) : [{ type: 'approve' }];
  const all = [
    ...accepted,
    { type: 'deny', reason: 'sample reason' },
    { type: 'deny' },
    { type: 'cancel' },
  ] as Response[];
  return all.map((output) => {
    const label = output.type === 'answer' ? JSON.stringify(output.answers) : output.type;
    return { label: 'reason' in output ? `${label} with a reason` : label, payload: { output } };
  });
}

/** An approval for each type of action, and a question. */
export function requests(id: string): (Sample & { payload: { request: Request } })[] {
  const questions = [{ id: 'q', text: 'sample question', multiple: false, freeText: true }];
  const asks: Ask[] = ACTIONS.map((action) => ({ kind: 'approval', tool: action.type, input: {}, action }));
  return [...asks, { kind: 'question', questions } satisfies Ask].map((ask) => ({
    label: ask.kind === 'approval' ? ask.tool : ask.kind,
    payload: { request: { ...ask, id, ...IDS, status: 'pending' } },
  }));
}

function answersTo({ options = [], multiple, freeText = options.length === 0 }: AskedQuestion): unknown[] {
  const labels = options.map((option) => (typeof option === 'string' ? option : option.label));
  const single = freeText ? [...labels, 'sample answer'] : labels;
  return multiple ? [...single.map((one) => [one]), single] : single;
}

/** A sample error for each code. */
export function failures(codes: ErrorCode[], details: object): Sample[] {
  return codes.map((code) => ({ label: code, payload: { error: errorOf(code, details) } }));
}

function errorOf(code: ErrorCode, details: object): ReinsError {
  return new ReinsError(code, `A sample error with the code "${code}".`, {
    ...details,
    uncertain: UNCERTAIN.includes(code),
    ...((code === 'rate_limit' || code === 'usage_limit') && { resetsAt: Date.UTC(2030, 0) }),
    ...(code === 'invalid_output' && { text: 'sample answer' }),
  });
}
