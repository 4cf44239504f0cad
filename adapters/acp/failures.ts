import type { ErrorCode, ReinsError } from '../../machines/contract/index.js';
import { CUT_OFF } from '../shared/failures.js';
import { RpcError } from '../shared/json-rpc.js';
import { classifyModelFailure, codeOfStopReason, type FailureClass } from '../shared/model-failures.js';
import { ErrorData } from './frames.js';
import type { Dialect } from './preset.js';

/** The codes of JSON-RPC and of ACP that we send or read. */
export const RPC_CODES = {
  authRequired: -32000,
  notFound: -32002,
  invalidParams: -32602,
  internal: -32603,
  cancelled: -32800,
} as const;

const STOPS = new Map<string, [code: ErrorCode, cause: string]>([
  ['max_tokens', ['agent_limit', 'reached its limit of tokens']],
  ['max_turn_requests', ['agent_limit', 'reached its limit of steps']],
  ['refusal', ['refused', 'refused to go on']],
]);

/** The class of an agent's refusal, where it shows one. Some agents pass on the HTTP status of their model service. */
function classify(error: RpcError, dialect: Dialect): FailureClass {
  const own = dialect.codeOf?.(error) ?? (error.code === RPC_CODES.authRequired ? 'auth' : undefined);
  const status = (error.code ?? 0) > 0 ? error.code : undefined;
  const found = classifyModelFailure({ status, message: wordsOf(error) });
  // A spend cap can come with the status of a rate limit.
  return own && !(own === 'rate_limit' && found.code === 'usage_limit') ? { code: own } : found;
}

/** An agent's words for a refusal. The useful ones are often in its data. */
export function wordsOf({ message, data }: RpcError): string {
  const { details } = ErrorData.parse(data);
  return details ? `${message}: ${details}` : message;
}

/** Makes a handler that rethrows a refusal as our error: of the class `code`, unless it is one of a credential. */
export function refusedAs(dialect: Dialect, code: ErrorCode, doing: string, next = ''): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof RpcError)) throw error;
    const cause = `${dialect.label} could not ${doing}: ${wordsOf(error)}`;
    if (classify(error, dialect).code === 'auth') throw dialect.failure('auth', cause);
    throw dialect.failure(code, next ? `${cause.replace(/\.$/, '')}. ${next}` : cause);
  };
}

/** The error of a refused prompt. `limit` is the plan's limit that the agent reported as reached in this turn. */
export function promptFailure(
  error: RpcError,
  dialect: Dialect,
  acted: boolean,
  limit?: { resetsAt?: number },
): ReinsError {
  const cause = `${dialect.label} failed: ${wordsOf(error)}`;
  const { code, retryable } = classify(error, dialect);
  if (code === 'agent_error' && error.code === RPC_CODES.notFound)
    return dialect.failure('crashed', cause, { uncertain: acted });
  if (code === 'rate_limit' && limit)
    return dialect.failure('usage_limit', cause, { uncertain: acted, resetsAt: limit.resetsAt });
  return dialect.failure(code, cause, { uncertain: acted, retryable, outOfCredit: error.code === 402 });
}

/** The error of a turn that stopped for another reason than its end or a cancel. */
export function stopFailure(reason: string, dialect: Dialect, acted: boolean): ReinsError {
  const [code, cause] = STOPS.get(reason) ?? ['agent_error', `stopped for the unknown reason "${reason}"`];
  return dialect.failure(code, `${dialect.label} ${cause}`, { uncertain: acted, retryable: false });
}

/** The error of a turn that ended well to the agent, if its model's last answer was cut off or blocked. */
export function modelStopFailure(reason: string | undefined, dialect: Dialect, acted: boolean): ReinsError | undefined {
  const code = codeOfStopReason(reason);
  const cause = code === 'agent_limit' ? CUT_OFF : `The model service blocked the answer for the reason ${reason}`;
  return code && dialect.failure(code, cause, { uncertain: acted });
}
