import { join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { quote } from '../executors/shell-words.js';
import { isMarker, MARKER_PATTERN } from '../process/marker.js';
import { AUTHORITY_VARIABLES } from '../shared/authorities.js';
import { credentialNames, pickVariables } from '../shared/environment.js';
import { DROPPED_VARIABLES, isUnattended, SCRIPTS_FOLDER } from '../shared/unattended.js';
import { buildEnvironment, type Environment } from './environment.js';
import type { CodexSettings } from './options.js';
import { allowedVariables, excludedBy, isClosedList, type VariablePolicy } from './owner-settings.js';
import { rawVariablePolicy } from './raw-config.js';
import type { ConfigReport } from './replies.js';

/** What a command in the sandbox needs of the host's variables. No list of secrets' names is ever complete. */
const HARMLESS = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TERM|TZ|LANG|LANGUAGE|LC_[A-Z]+|CI|XDG_[A-Z]+_(HOME|DIRS))$/,
  /^(NVM_DIR|VOLTA_HOME|(ASDF|MISE)_(DATA_)?DIR|(ASDF|MISE)_NODE(JS)?_VERSION|DEVELOPER_DIR|LD_LIBRARY_PATH)$/,
  /^(ASDF_CONFIG_FILE|MISE_STATE_DIR)$/,
  // For a command that has been granted the network.
  new RegExp(`^((HTTPS?|ALL|NO)_PROXY|${AUTHORITY_VARIABLES.join('|')})$`, 'i'),
];

/** By these, bash and zsh find a script to run first. */
const STARTUP = ['BASH_ENV', 'ZDOTDIR'];

/** Codex applies its snapshot of the profile's `PATH` after our script, and only a function outranks that. */
const GPG_FUNCTION = `if [ -x "$${SCRIPTS_FOLDER}/gpg" ]; then
gpg() { "$${SCRIPTS_FOLDER}/gpg" "$@"; }
[ -z "$BASH_VERSION" ] || export -f gpg
fi`;

/** The variables of a session's commands. */
export interface CommandVariables {
  /** Those that every command has. */
  shown: Environment;
  /** Those that only a command outside the sandbox has. */
  withheld: Environment;
  /** The thread's `shell_environment_policy`, which leaves a command with `shown`. */
  policy: VariablePolicy;
}

/** What a command in the sandbox gets in the place of what it cannot read. */
export interface StandIns {
  variables: Environment;
  /** These lead its `PATH`. */
  programFolders: readonly string[];
}

/** Sorts the variables that Codex has, after every settings file's exclusions. */
export function planVariables(settings: CodexSettings, report: ConfigReport, ofCodex: Environment): CommandVariables {
  const raw = rawVariablePolicy(settings);
  const policies = [...report.everyLayer.flatMap(({ config }) => config.shell_environment_policy ?? []), raw];
  const given = { ...report.config.shell_environment_policy?.set, ...raw.set };
  // Codex may have been given another TMPDIR, and its `.env` file replaces what it was given. To the PATH it adds helpers.
  const { TMPDIR } = buildEnvironment(settings);
  const ofCaller = pickVariables(settings.env, (name) => !/^(PATH|NO_PROXY)$/i.test(name));
  const whole = allowedVariables({ ...ofCodex, ...ofCaller, ...(TMPDIR && { TMPDIR }) }, given, policies);

  // `{ ...process.env }` as the caller's `env` is no choice of each variable in it.
  const isChosen = (name: string): boolean =>
    name in given ||
    (name in settings.env && settings.env[name] !== (settings.inheritedEnv[name] ?? process.env[name]));
  const hidden = [...credentialNames(whole), ...STARTUP];
  const isShown = (name: string): boolean =>
    (isChosen(name) || isUnattended(name, whole[name]) || HARMLESS.some((pattern) => pattern.test(name))) &&
    !hidden.includes(name) &&
    !(/_proxy$/i.test(name) && whole[name]?.includes('@'));
  const shown = pickVariables(whole, isShown);

  // The user's shell profile may name an editor or a pager again, and only the policy outranks that.
  const exclude = [...Object.keys(ofCodex).filter((name) => !(name in shown) && !isMarker(name)), ...DROPPED_VARIABLES];
  // Codex's patterns ignore case, and none removes what a settings file sets.
  const isExcluded = (name: string): boolean => exclude.some((other) => other.toUpperCase() === name.toUpperCase());
  const set = {
    ...Object.fromEntries(Object.keys(given).map((name) => [name, ''])),
    ...pickVariables(
      shown,
      (name) => name in given || shown[name] !== ofCodex[name] || isExcluded(name) || isUnattended(name, shown[name]),
    ),
  };
  // What the user's shell profile exports is filtered too, so there is no `include_only` unless the owner has one.
  const only = policies.some(isClosedList) ? [...Object.keys(shown), MARKER_PATTERN] : [];
  return {
    shown,
    withheld: pickVariables(whole, (name) => !isShown(name) && /^[A-Za-z_]\w*$/.test(name)),
    policy: { inherit: 'all', exclude: [...exclude, ...policies.flatMap(excludedBy)], include_only: only, set },
  };
}

/**
 * Gives the thread's settings for variables. Codex has one policy for all commands, so the shell takes the withheld ones
 * from a script in `closed`, which it can read only outside the sandbox. `open` is readable in it too.
 */
export async function installVariables(
  files: Files,
  { shown, withheld, policy }: CommandVariables,
  standIns: StandIns,
  { open, closed, shell }: { open: string; closed: string; shell: string },
): Promise<object> {
  const [startup, restore] = [join(open, '.zshenv'), join(closed, 'variables.sh')];
  const starting = [
    `unset ${STARTUP.join(' ')}`,
    ...(shown.HOME ? [`export HOME=${quote(shown.HOME)}`] : []),
    `if [ -r ${quote(restore)} ]; then . ${quote(restore)}; else`,
    // A login shell may have reset the PATH, and cannot read the profile that would mend it.
    `export PATH=${[...standIns.programFolders.map((folder) => quote(folder)), '"$PATH"'].join(':')}`,
    ...Object.entries(standIns.variables).map(([name, value]) => `export ${name}=${quote(value)}`),
    'fi',
  ];
  const restoring = [
    ...Object.entries(withheld).map(([name, value]) => `[ -n "$${name}" ] || export ${name}=${quote(value)}`),
    `if [ -n "$ZSH_VERSION" ]; then ${sourcing(`"\${ZDOTDIR:-$HOME}/.zshenv"`)}; else ${sourcing('"$BASH_ENV"')}; fi`,
    ...(SCRIPTS_FOLDER in withheld ? [GPG_FUNCTION] : []),
  ];
  const write = (path: string, lines: string[]): Promise<void> => files.write(path, `${lines.join('\n')}\n`);
  // A plain sh reads nothing but the profile in its HOME, and that only if Codex keeps no snapshot of it.
  const isPlain = shell === 'sh';
  await Promise.all([
    write(startup, starting),
    write(restore, restoring),
    isPlain && write(join(open, '.profile'), [...starting, sourcing('"$HOME/.profile"')]),
  ]);

  const ours = {
    BASH_ENV: startup,
    ZDOTDIR: open,
    ...(isPlain && { HOME: open }),
    // In the sandbox, a first-level bash believes that sshd started it, and skips BASH_ENV.
    SHLVL: '1',
    // The workspace is a mount, at whose edge git would give up its search for the repository.
    GIT_DISCOVERY_ACROSS_FILESYSTEM: '1',
  };
  const only = policy.include_only?.length ? [...policy.include_only, ...Object.keys(ours)] : [];
  return {
    shell_environment_policy: { ...policy, include_only: only, set: { ...policy.set, ...ours } },
    ...(isPlain && { 'features.shell_snapshot': false, allow_login_shell: true }),
  };
}

function sourcing(word: string): string {
  return `if [ -r ${word} ]; then . ${word}; fi`;
}
