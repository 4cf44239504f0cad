import { randomBytes } from 'node:crypto';
import type { Executor, Variables } from '../../../adapters/executors/executor.js';
import { inheritedEnv } from '../../../adapters/shared/environment.js';
import { NO_PROMPTS } from '../../../adapters/shared/unattended.js';
import { ReinsError } from '../../../machines/contract/index.js';
import { deferred } from '../async/deferred.js';
import type { Command } from '../options/worktree-options.js';
import { OF_A_HOOK } from '../workspaces/git.js';
import { CommandOutput } from './command-output.js';

/** Where commands run, and with which variables. */
export interface Shell {
  executor: Pick<Executor, 'spawn'>;
  cwd: string;
  env: Variables;
}

/**
 * The first mark ends what a login script has to say. The second brings the exit code, without a wait for a process in
 * the background that holds the output open. `exec` keeps the program's name from meaning one of the shell's own.
 */
const WRAPPER = 'echo "$0"; (exec "$@") < /dev/null 2>&1; echo "$0:$?"';

/** Runs a command as a process of its executor, and gives its exit code once all that it started has ended too. */
export async function runCommand(
  { executor, cwd, env }: Shell,
  command: Command,
  output: CommandOutput,
): Promise<number> {
  const mark = `reins-${randomBytes(8).toString('hex')}`;
  const end = new RegExp(`${mark}:(\\d+)$`);
  const exited = deferred<number>();
  let take = (line: string): void => {
    if (line.endsWith(mark)) take = takeOutput;
  };
  const takeOutput = (line: string): void => {
    const last = end.exec(line);
    output.add(last ? line.slice(0, last.index) : `${line}\n`);
    if (!last) return;
    take = () => {};
    exited.resolve(Number(last[1]));
  };
  const args = ['-c', WRAPPER, mark, ...(typeof command === 'string' ? ['/bin/sh', '-c', command] : command)];
  const program = await executor.spawn({ command: '/bin/sh', args, env, onLine: (line) => take(line) }, cwd);
  void program.ended.then(({ code, message }) =>
    exited.reject(
      new ReinsError(code, `The command was cut off: ${message}\n${output.lastLines}`, { uncertain: true }),
    ),
  );
  return exited.promise.finally(() => program.close());
}

/** Where git's long steps run. Of the variables that the caller has `chosen`, they get those about passwords and LFS. */
export function gitShell(machine: Executor, cwd: string, chosen: NodeJS.ProcessEnv = {}): Shell {
  const env = { ...inheritedEnv(machine.env, OF_A_HOOK), ...NO_PROMPTS };
  for (const name of [...Object.keys(NO_PROMPTS), 'GIT_LFS_SKIP_SMUDGE']) {
    if (chosen[name] !== undefined) env[name] = chosen[name];
  }
  return { executor: machine, cwd, env };
}

/** Runs a step of ours that may take any time, and has to succeed. */
export async function runStep(shell: Shell, command: readonly string[], fault: string): Promise<string> {
  const output = new CommandOutput();
  if ((await runCommand(shell, command, output)) === 0) return output.text;
  throw new ReinsError('workspace', `${fault}. ${output.lastLines}`);
}
