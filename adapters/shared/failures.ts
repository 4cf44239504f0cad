import { type ErrorCode, type ErrorDetails, ReinsError } from '../../machines/contract/index.js';
import { isOutOfCredit } from './model-failures.js';

const NEXT_STEPS: Partial<Record<ErrorCode, string>> = {
  usage_limit: "Wait until the limit lifts, as `onUsageLimit: 'wait'` does.",
  agent_limit: 'Raise the limit, or give the agent less to do at once.',
  refused: 'The same request would be refused again, so change it.',
  model: 'Choose another model.',
  rate_limit: 'Try again later.',
  overloaded: 'Try again later.',
};

/** The cause of a failure whose answer reached the output limit. */
export const CUT_OFF = "The model's answer was cut off at its output limit";

/** Makes an error from its cause in words, and adds the next step. */
export type Failure = (code: ErrorCode, cause: string, details?: ErrorDetails) => ReinsError;

/** The maker of one agent's errors. `loginCommand` is the next step after a refused credential. */
export function failuresOf(loginCommand?: string): Failure {
  const auth = loginCommand
    ? `Check the credential in auth, or run \`${loginCommand}\`.`
    : "Check the credential in env, or log in with the agent's own command.";
  const nextSteps = { ...NEXT_STEPS, auth };
  return (code, cause, details) => {
    const sentence = /[.!?]$/.test(cause) ? cause : `${cause}.`;
    const mayBeMoney = code === 'usage_limit' && details?.resetsAt === undefined;
    const outOfCredit = mayBeMoney && (details?.outOfCredit || isOutOfCredit({ message: cause }));
    const nextStep = outOfCredit ? 'Add credit, or raise the spending limit.' : (nextSteps[code] ?? '');
    return new ReinsError(code, `${sentence} ${nextStep}`.trimEnd(), { ...details, outOfCredit });
  };
}

/** Refuses a start in which any of the session's MCP servers did not connect. */
export function checkMcpFaults(faults: readonly (readonly [server: string, cause: string])[]): void {
  const sentences = faults.map(
    ([server, cause]) =>
      `The MCP server "${server}" did not connect (${cause.replace(/\s+/g, ' ').replace(/\.$/, '')}).`,
  );
  if (faults.length > 0) throw new ReinsError('mcp_failed', `${sentences.join(' ')} Check its entry in mcpServers.`);
}
