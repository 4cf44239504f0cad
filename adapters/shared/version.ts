import { type Program, ReinsError } from '../../machines/contract/index.js';

/** The version in a program's words about itself. */
export function versionIn(text: string): string | undefined {
  return /\d+\.\d+\.\d+/.exec(text)?.[0];
}

/** Refuses a program that is older than the adapter can drive. A newer one runs, as does one with no clear version. */
export function checkVersion({ label, minimum, install }: Program, reported: string | undefined): void {
  const found = versionIn(reported ?? '');
  if (found === undefined || found.localeCompare(minimum, 'en', { numeric: true }) >= 0) return;
  throw new ReinsError(
    'not_installed',
    `${label} ${found} is too old: Reins needs ${minimum} or later. Run: ${install}`,
  );
}
