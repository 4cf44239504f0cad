import { type Command, Option } from 'commander';
import { PERMISSION_MODES } from '../../index.js';
import { storingOption } from '../conversation-flag.js';
import { RULES_HELP, ruleOptions } from '../rule-flags.js';
import { SCREENFUL } from '../table.js';
import { newWorktreeOptions } from '../worktree-flags.js';
import { quantity } from './quantity.js';

/** What the help says of a command. */
export interface About {
  /** Its line in the list of commands. */
  summary: string;
  description: string;
  /** What comes between the options and the examples. */
  notes?: string;
  examples: string[];
  exitCodes?: string;
  /** Whether it runs when its group is called with no command. */
  isDefault?: boolean;
}

/** The table of modes, for a command that takes `--permissions`. */
export const MODES_HELP = `Permission modes:
  read-only    read inside the folder, and refuse all else
  allow-reads  read inside the folder, and ask about all else
  allow-edits  read and edit inside the folder, and ask about all else
  allow-all    never ask, unless a rule says so

${RULES_HELP}`;

/** Adds a command, with its arguments as in `show <session>`, its own options and `--store`. */
export function define(parent: Command, usage: string, about: About, options: Option[] = []): Command {
  const { summary, description, notes, examples, exitCodes, isDefault } = about;
  const command = parent.command(usage, { isDefault }).summary(summary).description(description);
  const store = new Option(
    '--store <file>',
    'a SQLite file, or :memory: (default: $REINS_DATABASE_URL, else ~/.local/state/reins/sessions.db)',
  );
  for (const option of [...options, store]) command.addOption(option);
  const name = [parent.parent?.name(), parent.name(), command.name()].filter(Boolean).join(' ');
  const sections = [notes, ['Examples:', ...examples].join('\n  '), exitCodes].filter(Boolean);
  return command
    .hook('preAction', checkStore)
    .configureHelp({ optionDescription: describeOption })
    .showHelpAfterError(`Usage: ${name} ${command.usage()}\nSee ${name} --help.`)
    .addHelpText('after', `\n${sections.join('\n\n')}`);
}

/** `--json`, for a command that lists things. */
export function jsonOption(description = 'write a JSON array in place of the table'): Option {
  return new Option('--json', description);
}

/** `--limit`, for a command that lists with `printLatest`. */
export function limitOption(): Option {
  return new Option('--limit <count>', `the most to list (default: ${SCREENFUL} on a terminal, else all)`).argParser(
    quantity({ '': 1 }, '50'),
  );
}

/** `--permissions`. It has no default here, as an agent or a session may bring its own. */
export function permissionsOption(): Option {
  return new Option('--permissions <mode>', 'what the agent may do unasked (default: allow-reads)').choices(
    PERMISSION_MODES,
  );
}

/** `--auth`, for a command that starts an agent. Check it with `checkAuth`. */
export function authOption(): Option {
  return new Option(
    '--auth <source>',
    "subscription: your plan's login only (default, if provable); inherit: whatever the agent finds",
  );
}

/** Commander's own check would repeat the value, which may be a key. */
export function checkAuth(command: Command): void {
  if ([undefined, 'subscription', 'inherit'].includes(command.opts().auth)) return;
  command.error('error: --auth takes subscription or inherit. Put a key in the environment and pass inherit.');
}

/** `--wait`, for a command that runs a turn. */
export function waitOption(): Option {
  return new Option('--wait', 'with no terminal, leave requests for reins respond rather than deny them');
}

/** `--checkpoints`. */
export function checkpointsOption(): Option {
  return new Option('--checkpoints', 'record the files around each turn, for reins diff and reins rewind');
}

/** `--on-usage-limit`. */
export function usageLimitOption(): Option {
  const description = "at a plan's limit, fail (default) or wait until it lifts";
  return new Option('--on-usage-limit <action>', description).choices(['fail', 'wait']);
}

/** The options that choose a session. */
export function sessionOptions(): Option[] {
  return [
    new Option('--session <id>', 'continue this session, or start one with this name'),
    new Option('-c, --continue', "continue the folder's latest session").conflicts('session'),
    new Option('--cwd <folder>', 'where the agent works, or where a session has moved (default: the current folder)'),
    new Option('--worktree', 'work in a new git worktree of that folder'),
    ...newWorktreeOptions(),
    new Option('--in-worktree <id>', 'work in a worktree that was made before').conflicts('worktree'),
    new Option('--sandbox', 'let the agent write only there and in a home of its own'),
    new Option('--copy-login', 'lend the sandbox your login, which its commands can read'),
    checkpointsOption(),
    permissionsOption(),
    ...ruleOptions(),
    authOption(),
    new Option('--model <name>', "the model (default: the agent's own)"),
    waitOption(),
    storingOption(),
    usageLimitOption(),
    new Option('--inspect', "show the session's machines in Stately's inspector"),
  ];
}

/** Taken for a path, a database's URL would be repeated in an error, password and all. */
export function checkStore(command: Command): void {
  if (!command.opts().store?.includes('://')) return;
  command.error('error: --store takes a SQLite file, not a URL. Put a URL in REINS_DATABASE_URL.');
}

/** Leaves out an option's choices, which the help explains in a table of their own. */
function describeOption({ description, defaultValue }: Option): string {
  return defaultValue === undefined ? description : `${description} (default: ${defaultValue})`;
}
