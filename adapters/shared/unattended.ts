type Variables = Readonly<Record<string, string>>;

/** Each outranks its program's own settings file. `true` is an editor that leaves the file as it is. */
const EDITORS = ['EDITOR', 'VISUAL', 'GH_EDITOR', 'HGEDITOR', 'JJ_EDITOR', 'SVN_EDITOR'];
const PAGERS = ['PAGER', 'GIT_PAGER', 'GH_PAGER', 'AWS_PAGER', 'MANPAGER'];

/**
 * Where git keeps its `-c` options. Unlike `GIT_EDITOR`, they outrank every settings file and still give way to an
 * editor that a command names, as in `git -c sequence.editor='sed …' rebase -i`.
 */
export const GIT_OPTIONS = 'GIT_CONFIG_PARAMETERS';
const GIT_PROGRAMS = Object.entries({
  'core.editor': 'true',
  'sequence.editor': 'sh -c "$(git var GIT_EDITOR) \\"\\$@\\"" editor',
  ...Object.fromEntries(
    ['merge.tool', 'merge.guitool', 'diff.tool', 'diff.guitool'].map((name) => [name, 'unattended']),
  ),
  'mergetool.unattended.cmd': 'echo "Nobody is here to use a merge tool. Edit the file." >&2; false',
  'mergetool.unattended.trustExitCode': 'true',
  'mergetool.prompt': 'false',
  'difftool.unattended.cmd': 'diff -ru "$LOCAL" "$REMOTE" || true',
  'difftool.prompt': 'false',
})
  .map(([name, value]) => gitOption(name, value))
  .join(' ');

/** What makes a request for a password fail at once. Credential helpers and ssh's agent still answer. */
export const NO_PROMPTS: Variables = {
  // Empty, it also turns off `core.askPass`.
  GIT_ASKPASS: '',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  GH_PROMPT_DISABLED: '1',
  SSH_ASKPASS: 'false',
  // Otherwise ssh asks on the terminal, which some agents give to their commands.
  SSH_ASKPASS_REQUIRE: 'force',
};

/** Shell commands after which a program finds no screen, and no running copy of itself to open a window for it. */
export const NO_SCREEN =
  'unset DISPLAY VSCODE_IPC_HOOK_CLI; export WAYLAND_DISPLAY=/dev/null DBUS_SESSION_BUS_ADDRESS=disabled:;';

/** Git runs its value in a shell. */
const EXTERNAL_DIFF = 'GIT_EXTERNAL_DIFF';

const REPLACED: Variables = {
  ...Object.fromEntries([...EDITORS.map((name) => [name, 'true']), ...PAGERS.map((name) => [name, 'cat'])]),
  HGMERGE: 'internal:merge',
  ...NO_PROMPTS,
  // Any gpg hands this to gpg-agent, and that to pinentry. Each takes a carriage return for a part of the line's end,
  // so pinentry gets an option without a value. It refuses that before it asks, on a terminal or on a screen.
  GPG_TTY: '\r\r',
  // ssh quotes this path when it fails.
  SSH_SK_HELPER: '/dev/null/nobody-is-here-to-touch-a-security-key',
  // Where git finds how to start the tools that it knows by name, such as meld and opendiff.
  MERGE_TOOLS_DIR: '/dev/null',
};

/** They would outrank those above, or lead a prompt to the user's own terminal or screen. */
export const DROPPED_VARIABLES: readonly string[] = [
  ...['GIT', 'GIT_SEQUENCE', 'BUNDLER', 'KUBE', 'PSQL', 'SUDO', 'SYSTEMD'].map((program) => `${program}_EDITOR`),
  ...['BAT', 'DELTA', 'PSQL', 'SYSTEMD'].map((program) => `${program}_PAGER`),
  ...['npm_config_editor', 'SUDO_ASKPASS', 'GIT_DIFF_TOOL'],
];

/** The variable that names a folder of scripts which take the place of programs that would ask. */
export const SCRIPTS_FOLDER = 'UNATTENDED_BIN';

/** An environment in which no editor, pager or password prompt waits for a person. */
export function unattended(env: Variables): Record<string, string> {
  const kept = Object.entries(env).filter(([name]) => !DROPPED_VARIABLES.includes(name));
  const { [GIT_OPTIONS]: own = '', [EXTERNAL_DIFF]: diff } = env;
  const options = own.endsWith(GIT_PROGRAMS) ? own : `${own} ${GIT_PROGRAMS}`.trim();
  const ofDiff = diff && !diff.startsWith(NO_SCREEN) && { [EXTERNAL_DIFF]: `${NO_SCREEN} ${diff}` };
  return { ...Object.fromEntries(kept), ...REPLACED, ...ofDiff, [GIT_OPTIONS]: options };
}

/** An environment in which git has one more `-c` option. */
export function withGitOption(env: Variables, name: string, value: string): Variables {
  return { ...env, [GIT_OPTIONS]: `${env[GIT_OPTIONS] ?? ''} ${gitOption(name, value)}`.trim() };
}

/** As `withGitOption`, but the options that are already there outrank the new one. */
export function withGitDefault(env: Variables, name: string, value: string): Variables {
  return { ...env, [GIT_OPTIONS]: `${gitOption(name, value)} ${env[GIT_OPTIONS] ?? ''}`.trim() };
}

/** Git takes a quote only in this form. */
function gitOption(name: string, value: string): string {
  return `'${`${name}=${value}`.replaceAll("'", "'\\''")}'`;
}

/** Whether `unattended` replaces or removes a variable. */
export function isInteractive(name: string): boolean {
  return Object.hasOwn(REPLACED, name) || [GIT_OPTIONS, EXTERNAL_DIFF, ...DROPPED_VARIABLES].includes(name);
}

/** Whether a variable has the value that `unattended` gives it, and so holds nothing of the user's. */
export function isUnattended(name: string, value: string | undefined): boolean {
  return value === (name === GIT_OPTIONS ? GIT_PROGRAMS : REPLACED[name]);
}
