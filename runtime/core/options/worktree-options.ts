import { z } from 'zod';
import type { Timeouts } from '../../../machines/contract/index.js';
import { callback, identifier, systemText } from './parse.js';
import { agentOptions, type SessionOptions, signal, timeout } from './session-options.js';
import { type NewWorktree, newWorktree } from './workspace-options.js';

/** Gets a command's output as it comes, in whole lines. */
export type OutputListener = (text: string) => void;

/** The options of `createWorktree`. `executor`, `env` and `inheritEnv` are those of its setup and of `exec`. */
export interface WorktreeOptions
  extends NewWorktree,
    Pick<SessionOptions, 'cwd' | 'executor' | 'env' | 'inheritEnv' | 'owner' | 'signal'> {
  /** If a worktree has this id already, that one is given. Default: a random UUID. */
  id?: string | undefined;
  timeouts?: { [Name in keyof Pick<Timeouts, 'startup' | 'setup' | 'close'>]?: number | undefined } | undefined;
  onOutput?: OutputListener | undefined;
}

/** A line for `sh`, or a program and its arguments, which no shell reads. */
export type Command = string | readonly string[];

/** The options of `worktree.exec`. */
export interface ExecOptions extends Pick<SessionOptions, 'env' | 'signal'> {
  /** Once a command has ended under this id, a repeat gives its result and runs nothing. */
  id?: string | undefined;
  /** Default: the worktree's `timeouts.setup`. */
  timeoutMs?: number | undefined;
  onOutput?: OutputListener | undefined;
}

/** The options of `worktree.commit`. */
export interface CommitOptions {
  /** A repeat with this id gives the first result, whatever has changed since. */
  id?: string | undefined;
  /** Default: whoever git's settings name there, or else Reins. */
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
