#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import manifest from '#embedded/package';
import { addAgentsCommand } from './commands/agents.js';
import { addBudgetsCommand } from './commands/budgets.js';
import { addCancelCommand } from './commands/cancel.js';
import { addChatCommand } from './commands/chat.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addPruneCommand } from './commands/prune.js';
import { addRequestsCommand } from './commands/requests.js';
import { addRespondCommand } from './commands/respond.js';
import { addRunCommand } from './commands/run.js';
import { addServeCommand } from './commands/serve.js';
import { addSessionsCommand } from './commands/sessions.js';
import { addShowCommand } from './commands/show.js';
import { addUndoCommands } from './commands/undo.js';
import { addUsageCommand } from './commands/usage.js';
import { addWorkerCommand } from './commands/worker.js';
import { addWorkflowsCommand } from './commands/workflows.js';
import { addWorktreeCommand } from './commands/worktree.js';
import { EXIT, EXIT_CODES_HELP } from './exit-codes.js';
import { ENVIRONMENT_HELP } from './open-runtime.js';
import { plainText } from './terminal-text.js';

const { version = '' } = manifest;

const HELP = `
Examples:
  reins doctor
  reins run claude "Fix the failing test"
  reins chat codex
  reins show 3f2a --follow      # the start of an id is enough

${ENVIRONMENT_HELP}

${EXIT_CODES_HELP}`;

/** The value of a mistaken option, such as `--api-key=…`, may be a secret. */
const withoutValue = (text: string): string => text.replace(/(unknown option '--[^=']*)=.*'/, "$1'");

// With stderr gone there is nowhere left to report to, and a turn can go on without it.
process.stderr.on('error', () => {});

const program = new Command('reins')
  .description('Run coding agents from the command line.')
  .version(version, '-V, --version', 'show the version')
  .helpOption('-h, --help', 'show this help')
  .helpCommand('help [command]', "show a command's options, examples and exit codes")
  .addHelpText('after', HELP)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .configureOutput({ outputError: (text, write) => write(plainText(withoutValue(text))) })
  .exitOverride();

addRunCommand(program);
addChatCommand(program);
addSessionsCommand(program);
addShowCommand(program);
addRequestsCommand(program);
addRespondCommand(program);
addCancelCommand(program);
addUndoCommands(program);
addWorkflowsCommand(program);
addWorktreeCommand(program);
addAgentsCommand(program);
addUsageCommand(program);
addBudgetsCommand(program);
addPruneCommand(program);
addDoctorCommand(program);
addServeCommand(program);
addWorkerCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? EXIT.completed : EXIT.usage;
}
