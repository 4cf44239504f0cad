import { messageOf, ReinsError } from '../../machines/contract/index.js';
import { StoreBusyError } from '../errors.js';

const CAUSES: readonly { codes: RegExp; advice: string; retryable: boolean }[] = [
  {
    codes: /^SQLITE_(NOTADB|CORRUPT)/,
    advice: 'is corrupt, or is not a SQLite database. Restore it from a backup, or use another path.',
    retryable: false,
  },
  {
    codes: /^(SQLITE_READONLY|SQLITE_CANTOPEN|EACCES|EPERM|EROFS)/,
    advice: 'is read-only or out of reach. Let this user write to the file and to its folder.',
    retryable: false,
  },
  { codes: /^E[MN]FILE/, advice: 'cannot be opened: too many files are open. Raise the limit.', retryable: true },
  { codes: /^(SQLITE_FULL|ENOSPC|EDQUOT)/, advice: 'cannot grow: the disk is full. Free some space.', retryable: true },
];

/** Turns an error of the driver or the file system into one that names the store, the cause and the next step. */
export function explainSqliteError(error: unknown, name: string): ReinsError {
  if (error instanceof ReinsError) return error;
  if (isLocked(error)) return new StoreBusyError(`${name} is locked by another program. End its transaction.`, error);
  const known = CAUSES.find(({ codes }) => codes.test(codeOf(error)));
  const message = known ? `${name} ${known.advice} (${messageOf(error)})` : `${name} failed: ${messageOf(error)}`;
  return new ReinsError('store', message, { retryable: known?.retryable, cause: error });
}

/** Whether another connection's lock caused an error. */
export function isLocked(error: unknown): boolean {
  return /^SQLITE_(BUSY|LOCKED)/.test(codeOf(error));
}

function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}
