#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { EXIT } from './exit-codes.js';
import { addRunCommand } from './run-command.js';
import { plainText } from './terminal-text.js';
import { addWorkerCommand } from './worker-command.js';

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

// With stderr gone there is nowhere left to report to, and a turn can go on without it.
process.stderr.on('error', () => {});

const program = new Command('reins')
  .description('Run coding agents from the command line.')
  .version(version, '-V, --version', 'show the version')
  .helpOption('-h, --help', 'show this help')
  .helpCommand('help [command]', "show a command's options, examples and exit codes")
  .addHelpText('after', '\nExample:\n  reins run claude "Fix the failing test"')
  .configureOutput({ outputError: (text, write) => write(plainText(text)) })
  .exitOverride();

addRunCommand(program);
addWorkerCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? EXIT.completed : EXIT.usage;
}
