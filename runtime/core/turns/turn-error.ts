import type { StopReason, TurnMachineOutput } from '../../../machines/charts/turn-verdict.js';
import { ReinsError, type Timeouts } from '../../../machines/contract/index.js';

/** What is known about a turn's end beside the machine's verdict. */
interface TurnEvidence {
  /** The error of the step or the signal that ended it. None means that a deadline did. */
  error?: ReinsError;
  promptSent: boolean;
  timeouts: Timeouts;
}

const MESSAGES = { admission_uncertain: 'the prompt', answer_uncertain: 'a response', steer_uncertain: 'a steer' };
const RETIRED = 'The session is retired: check the workspace, then continue with openSession().';

/** Puts the turn machine's verdict into words. A turn that completed or was cancelled has no error. */
export function turnError({ status, cause, stop }: TurnMachineOutput, evidence: TurnEvidence): ReinsError | undefined {
  const { error, promptSent, timeouts } = evidence;
  if (status === 'completed' || status === 'cancelled') return undefined;
  if (cause === 'closed') {
    if (stop === 'caller')
      return new ReinsError('cancelled', 'The session was closed before the agent confirmed the cancel.', {
        uncertain: true,
      });
    if (error?.code === 'interrupted') return error.with({ uncertain: promptSent });
    if (!promptSent) return new ReinsError('interrupted', 'The session was closed before the turn began.');
    return new ReinsError('interrupted', 'The session was closed during the turn.', { uncertain: true });
  }
  if (cause === 'parked') {
    const message =
      'The turn was stopped because its request went unanswered while other work waited. Respond to continue.';
    return new ReinsError('interrupted', message, { uncertain: true, retryable: false });
  }
  if (stop !== null && stop !== 'caller' && stop !== 'budget' && cause !== 'lost')
    return expiry(stop, timeouts, cause !== 'stopped');
  switch (cause) {
    case 'redacted':
      return new ReinsError(
        'invalid_options',
        'The prompt held a credential, which is not stored, so it could not be sent after a restart. Send it again.',
      );
    case 'retracted':
    case 'not_stored':
      return error ?? new ReinsError('store', 'The turn could not be stored in time, so its prompt was not sent.');
    case 'unaffordable':
      return (
        error ?? new ReinsError('store', 'The budget could not be read in time, so no more was sent to the agent.')
      );
    case 'not_checkpointed':
      return (
        error ??
        new ReinsError(
          'timeout',
          'The files were not recorded in time (timeouts.checkpoint), so the prompt was not sent.',
        )
      );
    case 'not_woken':
      return error ?? notReady(timeouts);
    case 'admission_uncertain':
    case 'answer_uncertain':
    case 'steer_uncertain':
      return unconfirmed(cause, timeouts, error);
    case 'invalid_output':
      return error ?? timedOut(`The schema did not judge the answer within ${timeouts.command} ms (timeouts.command).`);
    case 'cancel_uncertain':
      return (
        error?.with({ uncertain: true }) ??
        timedOut(`The agent did not confirm a cancel in time (timeouts.command, timeouts.cancel). ${RETIRED}`)
      );
    case 'lost':
      return (error ?? new ReinsError('store', 'The end of the turn could not be stored in time.')).with({
        uncertain: promptSent,
      });
    default:
      return error ?? new ReinsError('agent_error', 'The agent stopped the turn unasked.', { uncertain: true });
  }
}

/** The error for a wait on a turn that will not run until its session is reopened. */
export function stillQueued(sessionId: string, turnId: string): ReinsError {
  return new ReinsError(
    'session_closed',
    `Turn "${turnId}" is still queued, and runs when session "${sessionId}" is opened again.`,
    { turnId },
  );
}

/** The error for a launch that took too long. */
export function notReady({ startup }: Timeouts): ReinsError {
  return new ReinsError('timeout', `The agent was not ready within ${startup} ms (timeouts.startup), and was stopped.`);
}

/** The error for a message that the agent may or may not have got: its own failure, or else its deadline's. */
export function unconfirmed(cause: keyof typeof MESSAGES, timeouts: Timeouts, failure?: ReinsError): ReinsError {
  const limit = cause === 'admission_uncertain' ? 'turnStart' : 'command';
  const late = `The agent did not confirm ${MESSAGES[cause]} within ${timeouts[limit]} ms (timeouts.${limit}).`;
  return failure?.with({ uncertain: true }) ?? timedOut(`${late} ${RETIRED}`);
}

function expiry(limit: Exclude<StopReason, 'caller' | 'budget'>, timeouts: Timeouts, retired: boolean): ReinsError {
  const what = { turn: 'The turn ran', silence: 'The agent was silent', request: 'A request waited' }[limit];
  const result = retired ? `The agent did not stop when asked. ${RETIRED}` : 'The agent was stopped.';
  return timedOut(`${what} for more than ${timeouts[limit]} ms (timeouts.${limit}). ${result}`);
}

function timedOut(message: string): ReinsError {
  return new ReinsError('timeout', message, { uncertain: true });
}

/** The error of a steer that comes too late. */
export function notRunning(): ReinsError {
  return new ReinsError('turn_not_running', 'The turn ended before the agent took the steer. Send it as a new prompt.');
}

/** The error of a steer that cannot wait with its turn. */
export function waitsForLimit(): ReinsError {
  return new ReinsError('turn_not_running', 'The turn waits for a usage limit. Queue the text as a prompt instead.');
}

/** The error for a call on a session that is closed. */
export function sessionClosed(id: string): ReinsError {
  return new ReinsError('session_closed', `Session "${id}" is closed. Continue it with openSession().`);
}

/** The error for work that a retired session will not do. */
export function sessionRetired(id: string, cause: ReinsError | undefined): ReinsError {
  return new ReinsError(
    'session_retired',
    `Session "${id}" is retired. Check the workspace, then continue it with openSession().${cause ? ` The cause: ${cause.message}` : ''}`,
    { cause, sessionId: id },
  );
}

/** The error for a call that needs an idle session. */
export function turnInProgress(turnId: string | undefined): ReinsError {
  return new ReinsError(
    'turn_in_progress',
    `Turn "${turnId}" is still running. Wait for its outcome, cancel it, or send with whenBusy: 'queue'.`,
    { turnId },
  );
}

/** The error for a session that this host gave up, since another may have taken it. */
export function leaseLost(sessionId: string): ReinsError {
  return new ReinsError(
    'interrupted',
    `This host could not renew its lease on session "${sessionId}" in time, so it stopped the agent. ` +
      'Check the workspace, then continue with openSession().',
  );
}

/** The error for a response to a request that is settled. */
export function settledError(id: string, status: 'resolved' | 'expired'): ReinsError {
  return status === 'resolved'
    ? new ReinsError('already_resolved', `Request "${id}" has been answered already.`)
    : new ReinsError('request_expired', `Request "${id}" has expired: the agent no longer waits for it.`);
}

/** The error for a call whose signal aborted before it had done anything. */
export function abortedBefore(what: 'started' | 'sent', signal: AbortSignal | undefined): ReinsError {
  return new ReinsError('cancelled', `The signal had aborted, so nothing was ${what}.`, { cause: signal?.reason });
}
