import { messageOf, ReinsError } from '../../machines/contract/index.js';
import { StoreBusyError } from '../errors.js';

/** Lock timeout, deadlock and serialization failure. */
const LOCKED = /^(55P03|40P01|40001)/;
/** A connection that failed or was ended, and a server that is starting, stopping or full. */
const AWAY = /^(08|57P0[1235]|25P03|53300)/;

const CAUSES: readonly { codes: RegExp; advice: string; retryable: boolean }[] = [
  { codes: /^28/, advice: 'refused the login. Check the user and the password.', retryable: false },
  { codes: /^3D000/, advice: 'does not exist. Create the database first.', retryable: false },
  {
    codes: /^42501/,
    advice: "is out of this user's reach. Grant CREATE on the database, or make the user the schema's owner.",
    retryable: false,
  },
  { codes: /^25006/, advice: 'is read-only. Connect to the primary server.', retryable: true },
  { codes: /^53100/, advice: 'cannot grow: the disk is full. Free some space.', retryable: true },
];

/** Turns an error of the driver or the server into one that names the store, the cause and the next step. */
export function explainPostgresError(error: unknown, name: string): ReinsError {
  if (error instanceof ReinsError) return error;
  const state = stateOf(error);
  // A refusal on each address of a name is an AggregateError, which has no message.
  const detail = messageOf(error) || String((error as NodeJS.ErrnoException).code);
  if (state === undefined || AWAY.test(state)) {
    return new StoreBusyError(`${name} cannot be reached (${detail}). Check the server and the address.`, error);
  }
  if (LOCKED.test(state))
    return new StoreBusyError(`${name} is locked by another program. End its transaction.`, error);
  const known = CAUSES.find(({ codes }) => codes.test(state));
  const message = known ? `${name} ${known.advice} (${detail})` : `${name} failed: ${detail}`;
  return new ReinsError('store', message, { retryable: known?.retryable, cause: error });
}

/** Whether a connection is still good after this error. One to a server that has become a replica is not. */
export function isHarmless(error: unknown): boolean {
  const state = stateOf(error);
  return state !== undefined && !AWAY.test(state) && state !== '25006';
}

/** The SQLSTATE of an error that the server sent. */
function stateOf(error: unknown): string | undefined {
  const { severity, code } = Object(error) as { severity?: string; code?: string };
  return severity === undefined ? undefined : code;
}
