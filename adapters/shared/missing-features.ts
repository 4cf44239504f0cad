import { type ProcessHost, type ProcessSpec, type Program, ReinsError } from '../../machines/contract/index.js';
import { printedBy } from './version.js';

/** The error for a program that is installed, and has shown that it lacks something. */
export function lacking({ label, install }: Program, what: string): ReinsError {
  return new ReinsError('not_installed', `This ${label} lacks ${what}, which Reins needs. Update it: ${install}`);
}

/** The flags that a program refused, in the words of a start that has failed. */
export function unknownFlagsIn(error: unknown): string[] {
  const refusal = error instanceof Error ? /unknown options?\b.*/i.exec(error.message)?.[0] : undefined;
  return refusal?.match(/--[\w-]+/g) ?? [];
}

/** The error of a start that has failed, as a lack if it refused a flag that is not among the caller's own. */
export function asLack<Failure>(
  program: Program,
  error: Failure,
  callers: readonly string[] = [],
): Failure | ReinsError {
  const flags = unknownFlagsIn(error).filter((flag) => !callers.includes(flag));
  return flags.length > 0 ? lackingFlags(program, flags) : error;
}

/** Asks a program that has failed to start for its help, and gives the error for any of `flags` that are not in it. */
export async function lackInHelp(
  host: ProcessHost,
  program: Program,
  { command, env }: Pick<ProcessSpec, 'command' | 'env'>,
  flags: readonly string[],
): Promise<ReinsError | undefined> {
  const help = await printedBy(host, { command, env, args: ['--help'] }).catch(() => []);
  const listed: string[] = help.join(' ').match(/--[\w-]+/g) ?? [];
  const missing = flags.filter((flag) => !listed.includes(flag));
  return listed.includes('--help') && missing.length > 0 ? lackingFlags(program, missing) : undefined;
}

function lackingFlags(program: Program, flags: readonly string[]): ReinsError {
  return lacking(program, `the option${flags.length > 1 ? 's' : ''} ${flags.join(' and ')}`);
}
