import { z } from 'zod';
import type { Timeouts } from '../../../machines/contract/index.js';
import { callback, identifier, systemText } from './parse.js';
import { agentOptions, type SessionOptions, signal, timeout } from './session-options.js';
import { type NewWorktree, newWorktree } from './workspace-options.js';

/**
 * Gets a command's output as it comes, in whole lines.
 *
 * @inline
 */
export type OutputListener = (text: string) => void;

/**
 * The options of {@link Runtime.createWorktree}. It also takes some of a session's: `cwd` is the folder to make it
 * from, `executor`, `env` and `inheritEnv` apply to its setup and to `exec`, `owner` labels it, and `signal` gives up
 * making it.
 */
export interface WorktreeOptions
  extends NewWorktree,
    Pick<SessionOptions, 'cwd' | 'executor' | 'env' | 'inheritEnv' | 'owner' | 'signal'> {
  /**
   * Makes the call safe to repeat: if a worktree has this id, that one is given. The call fails with `conflict` if it
   * asks for another `cwd`, `executor`, `owner`, `branch`, `base`, `copy` or `setup`. While another process makes that
   * worktree, the call waits, and takes over if that process fails or dies. Default: a random UUID.
   */
  id?: string | undefined;
  /**
   * Deadlines in milliseconds. `startup` covers the checkout. `setup` covers the copies, and again all the setup
   * commands together. {@link Timeouts} gives the defaults.
   */
  timeouts?: { [Name in keyof Pick<Timeouts, 'startup' | 'setup' | 'close'>]?: number | undefined } | undefined;
  /** Gets the output of the setup as it comes, in whole lines. */
  onOutput?: OutputListener | undefined;
}

/** A line for `sh`, or a program and its arguments, which no shell reads. */
export type Command = string | readonly string[];

/**
 * The options of {@link Worktree.exec}. It also takes `env`, for further environment variables, and `signal`, which
 * ends the command and fails the call with `cancelled`.
 */
export interface ExecOptions extends Pick<SessionOptions, 'env' | 'signal'> {
  /**
   * Makes the call safe to repeat. Once a command has ended under this id, a repeat gives its result and runs nothing.
   * A command that was cut off runs again. Default: none.
   */
  id?: string | undefined;
  /**
   * How long the command may take. After that the call fails with `timeout`, and the error has the last lines of
   * output. Default: the worktree's `timeouts.setup`.
   */
  timeoutMs?: number | undefined;
  /** Gets the command's output as it comes, in whole lines. */
  onOutput?: OutputListener | undefined;
}

/** The options of `worktree.commit`. */
export interface CommitOptions {
  /** Makes the call safe to repeat. A repeat gives the first result, whatever has changed since. Default: none. */
  id?: string | undefined;
  /** The commit's author. Default: whoever git's settings name there, or else Reins. */
  author?: { name: string; email: string } | undefined;
}

const onOutput = callback<OutputListener>();

/** Checks `WorktreeOptions`. */
export const worktreeOptions = agentOptions
  .pick({ cwd: true, executor: true, env: true, inheritEnv: true, owner: true })
  .extend({
    ...newWorktree.shape,
    id: identifier,
    timeouts: z.strictObject({ startup: timeout, setup: timeout, close: timeout }).partial(),
    signal,
    onOutput,
  })
  .partial();

/** Checks `Command`. */
export const command = z.union([systemText.regex(/\S/), z.tuple([systemText.min(1)], systemText)], {
  error: 'expected a line for the shell, or a list of a program and its arguments',
});

/** Checks `ExecOptions`. */
export const execOptions = agentOptions
  .pick({ env: true })
  .extend({ id: identifier, timeoutMs: timeout, signal, onOutput })
  .partial();

/** Checks a commit's message. */
export const commitMessage = systemText.regex(/\S/, 'expected some text');

/** Checks `CommitOptions`. */
export const commitOptions = z
  .strictObject({ id: identifier, author: z.strictObject({ name: identifier, email: identifier }) })
  .partial();
