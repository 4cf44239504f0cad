import { callerEnv } from '../../../adapters/shared/environment.js';
import { queryMachine } from '../../../machines/charts/query-machine.js';
import { ReinsError, setupDelay } from '../../../machines/contract/index.js';
import { Drivers } from '../async/drivers.js';
import type { Command, ExecOptions } from '../options/worktree-options.js';
import type { Services } from '../session/services.js';
import { Visit } from '../workspaces/connect.js';
import { checkFolder } from '../workspaces/make-workspace.js';
import { CommandOutput } from './command-output.js';
import { openShell } from './open-shell.js';
import { receiptOf } from './receipts.js';
import { runCommand } from './run-command.js';
import { requireWorktree, type Site, timeoutsOf } from './site.js';

/** How a command has ended. */
export interface ExecResult {
  /** As the shell gives it: 127 if there is no such program, and 128 plus its number after a signal. */
  exitCode: number;
  /** Its stdout and stderr as one, up to the last 100 000 characters. */
  output: string;
  /** Whether the start of the output is left out. */
  truncated: boolean;
}

const drivers = new Drivers<{ earlier: Promise<unknown>; visit: Visit; run(signal: AbortSignal): Promise<void> }>();

const wiredExec = queryMachine.provide({
  actors: {
    acquire: drivers.step(({ earlier }) => earlier.then(() => {})),
    ask: drivers.attempt(({ run }, signal) => run(signal)),
    release: drivers.step(({ visit }) => visit.close()),
  },
});

/** Runs a caller's command in a worktree, after any `earlier` call of its id. When this settles, all that it started has ended. */
export async function exec(
  site: Site,
  command: Command,
  options: ExecOptions,
  { services, closing, earlier }: { services: Services; closing: AbortSignal; earlier: Promise<unknown> },
): Promise<ExecResult> {
  const timeouts = timeoutsOf(site);
  const { id, env = {}, signal, onOutput, timeoutMs = setupDelay(timeouts) } = options;
  const { worktree } = site.place;
  const visit = new Visit(site.executor, services, timeouts.close);
  let output = new CommandOutput();
  let result: ExecResult | undefined;
  const run = async (stopped: AbortSignal): Promise<void> => {
    const machine = await visit.connect();
    await requireWorktree(machine, worktree);
    const receipt = await receiptOf<ExecResult>(machine, worktree, { kind: 'command', id, input: command });
    result = receipt.result;
    if (result) return;
    await checkFolder(machine, site.place);
    const own = { ...site, env: { ...site.env, ...callerEnv(env, process.env) } };
    const shell = await openShell({ machine, scope: visit.scope }, own, services);
    output = new CommandOutput(shell.secrets, onOutput);
    const exitCode = await runCommand(shell, command, output).finally(shell.close);
    // The code may be that of our own signal.
    stopped.throwIfAborted();
    result = { exitCode, output: output.text, truncated: output.isTruncated };
    await receipt.write(result);
  };
  const input = { deadlineMs: timeoutMs, timeouts };
  const { tellOn, ended } = drivers.run(wiredExec, { earlier, visit, run }, { input, clock: services.clock });
  for (const each of [closing, signal]) tellOn(each, { type: 'abort' });

  const { end, error } = await ended;
  const how = end.context.end;
  if (how === 'answered') return result as ExecResult;
  if (how === 'timeout')
    throw new ReinsError('timeout', `The command did not end within ${timeoutMs} ms. ${output.lastLines}`);
  if (how === 'aborted') throw closing.reason ?? new ReinsError('cancelled', 'The command was given up.');
  throw ReinsError.wrap(error, 'workspace', 'The command could not be run');
}
