import { agent, builtInAdapters, ReinsError, type RuntimeOptions } from '../index.js';
import { EXIT } from './exit-codes.js';
import { reportError } from './report-error.js';
import { Screen } from './screen.js';

/** Runs a command that lasts until it is stopped. It reports a failure, and sets the exit code. */
export async function runService(work: (screen: Screen) => Promise<void>): Promise<void> {
  const screen = new Screen();
  await work(screen).catch((error: unknown) => {
    if (!(error instanceof ReinsError)) throw error;
    reportError(screen, error);
    process.exitCode = error.code === 'invalid_options' ? EXIT.usage : EXIT.failed;
  });
}

/** The `agents` that give a service's `--auth` to sessions that name a built-in kind. */
export function kindsWith(auth: 'subscription' | 'inherit' | undefined): RuntimeOptions['agents'] {
  return auth && Object.fromEntries(builtInAdapters.map(({ kind }) => [kind, agent(kind, { auth })]));
}
