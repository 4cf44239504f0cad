import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { userInfo } from 'node:os';
import { promisify } from 'node:util';

/** A locked keychain opens a dialog, which nobody may be there to answer. */
const PATIENCE_MS = 10_000;

/** The login that a CLI keeps in the user's keychain on macOS, if it has one. `moved` is the folder that a variable gave it. */
export async function keychainLogin(service: string, moved: string | undefined): Promise<string | undefined> {
  if (process.platform !== 'darwin') return undefined;
  const suffix = moved ? `-${createHash('sha256').update(moved.normalize('NFC')).digest('hex').slice(0, 8)}` : '';
  const account = process.env.USER || userInfo().username;
  const args = ['find-generic-password', '-a', account, '-s', service + suffix, '-w'];
  const found = await promisify(execFile)('/usr/bin/security', args, { timeout: PATIENCE_MS }).catch(() => undefined);
  const text = found?.stdout.trim();
  // It prints a password that is not plain ASCII as hex.
  return text && /^[0-9a-f]+$/.test(text) ? Buffer.from(text, 'hex').toString() : text || undefined;
}
