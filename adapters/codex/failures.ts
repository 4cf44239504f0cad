import type { ErrorCode, ReinsError } from '../../machines/errors.js';
import { codeOfStatus, failuresOf } from '../failures.js';
import { RpcError } from '../json-rpc.js';
import type { TurnError } from './frames.js';

/** What a turn showed before it failed. */
export interface Evidence {
  /** When the limit that refused a request lifts. */
  resetsAt?: number;
  /** Whether the model called a tool. */
  acted: boolean;
}

/** By Codex's own word for a failure. */
const CODES = new Map<unknown, ErrorCode>([
  ['unauthorized', 'auth'],
  ['usageLimitExceeded', 'usage_limit'],
  ['apiKeySpendLimitExceeded', 'usage_limit'],
  ['projectSpendLimitExceeded', 'usage_limit'],
  ['organizationSpendLimitExceeded', 'usage_limit'],
  ['rateLimitExceeded', 'rate_limit'],
  ['serverOverloaded', 'overloaded'],
  ['flexUnavailable', 'overloaded'],
  ['modelNotFound', 'model'],
  ['contextWindowExceeded', 'agent_limit'],
  ['sessionBudgetExceeded', 'agent_limit'],
]);

/** Codex passes the body of a bad request on as it is, with no word of its own. */
const BODIES: [RegExp, ErrorCode][] = [
  [/context_length_exceeded/, 'agent_limit'],
  [/model_not_found|model is not supported/, 'model'],
];

const failure = failuresOf('codex login');

/** The error of a turn that Codex reports as failed. */
export function turnFailure(error: TurnError | undefined, { acted, resetsAt }: Evidence): ReinsError {
  const { message = 'it gave no reason', codexErrorInfo: info } = error ?? {};
  const status = typeof info === 'object' ? Object.values(info)[0]?.httpStatusCode : undefined;
  const code =
    CODES.get(info) ?? codeOfStatus(status) ?? BODIES.find(([words]) => words.test(message))?.[1] ?? 'agent_error';
  return failure(code, `Codex failed: ${message}`, {
    uncertain: acted,
    resetsAt: code === 'usage_limit' || code === 'rate_limit' ? resetsAt : undefined,
  });
}

/** The error of a refused `turn/start`. The model has not seen the text. */
export function inputRefused(reason: string): ReinsError {
  const code = /exceeds the maximum length/.test(reason) ? 'agent_limit' : 'agent_error';
  return failure(code, `Codex refused the input: ${reason}`, { retryable: false });
}

/** Catches Codex's refusal of a request, and no other error. */
export function ignoreRefusal(error: unknown): void {
  if (!(error instanceof RpcError)) throw error;
}

/** Catches the error of a message that may be refused. It fails otherwise only when the process is gone, which is reported. */
export function ignoreLoss(): void {}
