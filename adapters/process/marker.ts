import { randomBytes } from 'node:crypto';

/** Not `REINS_`, as variables with that prefix are kept from agents. */
const PREFIX = 'AGENT_REINS_OWNER_';
const MARK = new RegExp(`(?<=^|[\\0 ])${PREFIX}[0-9A-F]+=\\d+`, 'g');

/** Matches every marker's name, for a program that filters the variables of its children. */
export const MARKER_PATTERN = `${PREFIX}*`;

/**
 * A name for the environment variable that marks one supervisor's processes. Its value numbers the program that was
 * started, and descendants inherit it. The name is unique, so a nested runtime adds a marker and overwrites none.
 */
export function newMarker(): string {
  return PREFIX + randomBytes(12).toString('hex').toUpperCase();
}

/** The markers of any runtimes that this host itself runs under. Whatever it starts is theirs too. */
export function outerMarkers(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith(PREFIX)));
}

/** Every `marker=value` in an environment, as the system lists it. */
export function marksIn(environment: string): string[] {
  return environment.includes(PREFIX) ? (environment.match(MARK) ?? []) : [];
}

/** Whether a name is one that `newMarker` could have made. */
export function isMarker(name: string): boolean {
  return new RegExp(`^${PREFIX}[0-9A-F]{24}$`).test(name);
}
