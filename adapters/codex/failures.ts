import type { ErrorCode, ReinsError } from '../../machines/contract/index.js';
import { failuresOf } from '../shared/failures.js';
import { RpcError } from '../shared/json-rpc.js';
import { classifyModelFailure, type FailureClass, isOutOfCredit } from '../shared/model-failures.js';
import type { TurnError } from './frames.js';

/** What a turn showed before it failed. */
interface Evidence {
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
  ['policyCapacityUnavailable', 'overloaded'],
  ['cyberPolicy', 'refused'],
  ['bioPolicy', 'refused'],
  ['misalignmentPolicyViolation', 'refused'],
  ['inferenceHookDenied', 'refused'],
  ['tooManyDenials', 'refused'],
  // Its words for any 500 speak of high demand.
  ['internalServerError', 'agent_error'],
  ['modelNotFound', 'model'],
  ['contextWindowExceeded', 'agent_limit'],
  ['sessionBudgetExceeded', 'agent_limit'],
]);

const failure = failuresOf('codex login');

/** What kind of failure Codex reports. Where it has no word of its own, it passes on the API's status or body. */
export function classOf({ message, additionalDetails, codexErrorInfo: info }: TurnError): FailureClass {
  const code = CODES.get(info);
  if (code) return { code };
  const [type, status] = typeof info === 'object' ? [undefined, Object.values(info)[0]?.httpStatusCode] : [info];
  // An address or an id may contain any word.
  const words = `${message}\n${additionalDetails ?? ''}`.replace(/, url: .*/g, '');
  return classifyModelFailure({ status, type, message: words });
}

/** The error of a turn that Codex reports as failed. */
export function turnFailure(error: TurnError | undefined, { acted, resetsAt }: Evidence): ReinsError {
  const { message = 'it gave no reason' } = error ?? {};
  const { code, retryable } = classOf({ ...error, message });
  return failure(code, `Codex failed: ${message}`, {
    retryable,
    uncertain: acted,
    outOfCredit: isOutOfCredit({ type: JSON.stringify(error?.codexErrorInfo) }),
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
