import type { PromiseActorLogic } from 'xstate';
import type {
  Command,
  CommitOptions,
  CommitResult,
  ExecOptions,
  ExecResult,
  Runtime,
  WorktreeOptions,
  WorktreeSummary,
} from '../index.js';
import { stepLogic } from './step-logic.js';

/** What only the defaults can have, since an input is stored as plain JSON. */
type Unstored = 'env' | 'executor' | 'onOutput' | 'signal';

/** The input of `fromWorktree`. */
export type WorktreeActorInput = Omit<WorktreeOptions, Unstored> | undefined;

/** The input of `fromExec`. `worktree` is an id. */
export type ExecActorInput = { worktree: string; command?: Command } & Omit<ExecOptions, Unstored>;

/** The input of `fromCommit`. `worktree` is an id. */
export type CommitActorInput = { worktree: string; message?: string } & CommitOptions;

/**
 * Actor logic for `createWorktree`. It ends with the worktree's `id`, paths and branch. A workflow that is restarted
 * uses a finished worktree, and replaces an unfinished one. Leaving the state that invokes it rolls back one that is
 * not ready yet.
 *
 * @example
 * ```ts
 * import { fromWorktree } from 'agent-reins/actors';
 * import { assign, setup } from 'xstate';
 *
 * const prepare = fromWorktree(runtime, { copy: ['.env'], setup: ['npm ci'] });
 * const machine = setup({ actors: { prepare } }).createMachine({
 *   context: { worktree: '' },
 *   invoke: { src: 'prepare', onDone: { actions: assign({ worktree: ({ event }) => event.output.id }) } },
 * });
 * ```
 */
export function fromWorktree(
  runtime: Runtime,
  defaults: Omit<WorktreeOptions, 'signal'> = {},
): PromiseActorLogic<WorktreeSummary, WorktreeActorInput> {
  return stepLogic('fromWorktree', runtime, defaults, async (options: WorktreeOptions, signal, owner) => ({
    ...(await runtime.createWorktree({ owner, ...options, signal })),
  }));
}

/**
 * Actor logic for `worktree.exec`. It ends with the result, whatever the exit code. A workflow that is restarted runs
 * the command again only if it was cut off. Leaving the state that invokes it ends the command.
 *
 * @example
 * ```ts
 * import { fromExec } from 'agent-reins/actors';
 * import { setup } from 'xstate';
 *
 * const machine = setup({ actors: { check: fromExec(runtime, { command: 'npm test' }) } }).createMachine({
 *   invoke: {
 *     src: 'check',
 *     input: { worktree: 'issue-42' },
 *     onDone: { actions: ({ event }) => console.log(event.output.exitCode) },
 *   },
 * });
 * ```
 */
export function fromExec(
  runtime: Runtime,
  defaults: { command?: Command } & Omit<ExecOptions, 'signal'> = {},
): PromiseActorLogic<ExecResult, ExecActorInput> {
  return stepLogic(
    'fromExec',
    runtime,
    defaults,
    async ({ worktree, command = '', ...options }: ExecActorInput, signal) =>
      (await runtime.worktree(worktree)).exec(command, { ...options, signal }),
  );
}

/**
 * Actor logic for `worktree.commit`. It ends with the result. A workflow that is restarted finishes the one commit, and
 * makes no second.
 *
 * @example
 * ```ts
 * import { fromCommit } from 'agent-reins/actors';
 * import { setup } from 'xstate';
 *
 * const machine = setup({ actors: { commit: fromCommit(runtime) } }).createMachine({
 *   invoke: { src: 'commit', input: { worktree: 'issue-42', message: 'Fix the login' } },
 * });
 * ```
 */
export function fromCommit(
  runtime: Runtime,
  defaults: { message?: string } & CommitOptions = {},
): PromiseActorLogic<CommitResult, CommitActorInput> {
  return stepLogic('fromCommit', runtime, defaults, async ({ worktree, message = '', ...options }: CommitActorInput) =>
    (await runtime.worktree(worktree)).commit(message, options),
  );
}
