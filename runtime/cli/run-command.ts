import { type Command, Option } from 'commander';
import { PERMISSION_MODES } from '../index.js';
import { EXIT_CODES_HELP } from './exit-codes.js';
import { type RunFlags, runTurn } from './run-turn.js';

const HELP = `
Permission modes:
  read-only    read inside the folder, and refuse all else
  allow-reads  read inside the folder, and ask about all else
  allow-edits  read and edit inside the folder, and ask about all else
  allow-all    never ask
With no terminal, what would be asked is denied and then listed.

Examples:
  reins run claude "Fix the failing test"
  reins run claude "Review src/" --permissions read-only > review.md
  reins run claude "Update the docs" --permissions allow-edits --json
  reins run claude --auth inherit "Explain main.c"   # a key in the environment
  reins run claude -- "--force is ignored. Why?"     # a dash comes first

${EXIT_CODES_HELP}`;

/** Adds `reins run`. */
export function addRunCommand(program: Command): void {
  const permissions = new Option('--permissions <mode>', 'what the agent may do unasked')
    .choices(PERMISSION_MODES)
    .default('allow-reads');
  program
    .command('run')
    .summary('give an agent one task')
    .description('Give an agent one task. The answer goes to stdout, and progress to stderr.')
    .argument('<agent>', 'the kind of agent, such as claude')
    .argument('<prompt>', 'the task, in quotes')
    .option('--cwd <folder>', 'where the agent works (default: the current folder)')
    .addOption(permissions)
    .option(
      '--auth <source>',
      "subscription: your plan's login only (default, if provable); inherit: whatever the agent finds",
    )
    .option('--model <name>', "the model (default: the agent's own)")
    .option('--store <file>', 'where the session is kept, or :memory: (default: ~/.local/state/reins/sessions.db)')
    .option('--json', 'write every event to stdout, one a line')
    .option('--inspect', "show the session's machines in Stately's inspector")
    .configureHelp({ optionDescription: describeOption })
    .showHelpAfterError('Usage: reins run [options] <agent> "<prompt>". See reins run --help.')
    .addHelpText('after', HELP)
    .action(async (agent: string, prompt: string, flags: RunFlags, command: Command) => {
      if (prompt.trim() === '') command.error('error: the prompt is empty');
      // Commander's own check would repeat the value, which may be a key.
      if (![undefined, 'subscription', 'inherit'].includes(flags.auth)) {
        command.error('error: --auth takes subscription or inherit. Put a key in the environment and pass inherit.');
      }
      process.exitCode = await runTurn(agent, prompt, flags);
    });
}

/** Leaves out an option's choices, which the help explains in a table of their own. */
function describeOption({ description, defaultValue }: Option): string {
  return defaultValue === undefined ? description : `${description} (default: ${defaultValue})`;
}
