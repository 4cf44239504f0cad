/** The exit codes of `reins`. Those for signals are the shell's: 128 plus the signal's number. */
export const EXIT = {
  completed: 0,
  failed: 1,
  usage: 2,
  denied: 3,
  owned: 4,
  SIGHUP: 129,
  SIGINT: 130,
  SIGPIPE: 141,
  SIGTERM: 143,
} as const;

/** The exit codes as `--help` lists them. */
export const EXIT_CODES_HELP = `Exit codes:
  ${EXIT.completed}    done; a turn completed
  ${EXIT.failed}    the agent could not start, or the turn or the command failed
  ${EXIT.usage}    the command line is wrong, or names something that does not exist
  ${EXIT.denied}    the turn completed, but something was denied without asking you
  ${EXIT.owned}    another process has the session open
  ${EXIT.SIGINT}  cancelled with Ctrl-C
  ${EXIT.SIGPIPE}  the reader of stdout went away
  ${EXIT.SIGTERM}  closed by SIGTERM (${EXIT.SIGHUP} for SIGHUP)`;
