import { type ErrorCode, ReinsError, type Runtime } from '../index.js';
import type { OpenInspector } from '../inspect/index.js';
import type { Keyboard } from './asking/read-line.js';
import { EXIT } from './exit-codes.js';
import { type OpenRuntime, openRuntime } from './open-runtime.js';
import { reportError } from './report-error.js';
import { Screen } from './screen.js';
import { Stop } from './stop.js';
import { startInspecting, stopInspecting } from './turns/inspecting.js';

/** What a command works with. */
export interface Context {
  runtime: Runtime;
  screen: Screen;
  stop: Stop;
  /** What `--store` named, which a suggested command must name too. */
  store?: string;
  keyboard?: Keyboard;
}

/** The options that most commands have. */
export interface CommonFlags {
  store?: string;
  json?: boolean;
  inspect?: boolean;
}

const EXIT_FOR: Partial<Record<ErrorCode, number>> = {
  invalid_options: EXIT.usage,
  invalid_response: EXIT.usage,
  unknown_agent: EXIT.usage,
  not_found: EXIT.usage,
  session_owned: EXIT.owned,
  workflow_owned: EXIT.owned,
};

/** Does a command's work, reports its error, and sets the exit code once every process has ended. */
export async function withRuntime(flags: CommonFlags, work: (context: Context) => Promise<number>): Promise<void> {
  const screen = new Screen();
  const stop = new Stop(screen);
  let opened: OpenRuntime | undefined;
  let inspector: OpenInspector | undefined;
  let code: number;
  try {
    inspector = flags.inspect ? await startInspecting(screen) : undefined;
    opened = await openRuntime(flags, { inspect: inspector?.inspect });
    code = await work({ runtime: opened.runtime, screen, stop, store: flags.store });
  } catch (error) {
    if (error instanceof ReinsError && !stop.cancel.aborted) reportError(screen, error);
    else if (!(error instanceof ReinsError) && error !== stop.cancel.reason) throw error;
    code = EXIT_FOR[(error as ReinsError).code] ?? EXIT.failed;
  } finally {
    screen.busy();
    await opened?.[Symbol.asyncDispose]();
  }
  process.exitCode = stop.exitCode ?? code;
  if (inspector) await stopInspecting(inspector, screen, stop);
}

/** The error for a command line that is wrong. */
export function usageError(message: string): ReinsError {
  return new ReinsError('invalid_options', message);
}
