type Variables = Readonly<Record<string, string>>;

/** Each outranks its program's own settings file. `true` is an editor that leaves the file as it is. */
const EDITORS = ['EDITOR', 'VISUAL', 'GH_EDITOR', 'HGEDITOR', 'JJ_EDITOR', 'SVN_EDITOR'];
const PAGERS = ['PAGER', 'GIT_PAGER', 'GH_PAGER', 'AWS_PAGER', 'MANPAGER'];

/**
 * Where git keeps its `-c` options. Unlike `GIT_EDITOR`, they outrank every settings file and still give way to an
 * editor that a command names, as in `git -c sequence.editor='sed …' rebase -i`.
 */
const GIT_OPTIONS = 'GIT_CONFIG_PARAMETERS';
const GIT_EDITORS = `'core.editor=true' 'sequence.editor=sh -c "$(git var GIT_EDITOR) \\"\\$@\\"" editor'`;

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

const REPLACED: Variables = {
  ...Object.fromEntries([...EDITORS.map((name) => [name, 'true']), ...PAGERS.map((name) => [name, 'cat'])]),
  ...NO_PROMPTS,
};

/** They would outrank those above, or lead a prompt to the user's own terminal or screen. */
export const DROPPED_VARIABLES: readonly string[] = [
  ...['GIT', 'GIT_SEQUENCE', 'BUNDLER', 'KUBE', 'PSQL', 'SUDO', 'SYSTEMD'].map((program) => `${program}_EDITOR`),
  ...['BAT', 'DELTA', 'PSQL', 'SYSTEMD'].map((program) => `${program}_PAGER`),
  ...['npm_config_editor', 'SUDO_ASKPASS', 'GPG_TTY'],
];

/** An environment in which no editor, pager or password prompt waits for a person. */
export function unattended(env: Variables): Record<string, string> {
  const kept = Object.entries(env).filter(([name]) => !DROPPED_VARIABLES.includes(name));
  const { [GIT_OPTIONS]: own = '' } = env;
  const options = own.endsWith(GIT_EDITORS) ? own : `${own} ${GIT_EDITORS}`.trim();
  return { ...Object.fromEntries(kept), ...REPLACED, [GIT_OPTIONS]: options };
}

/** Whether `unattended` replaces or removes a variable. */
export function isInteractive(name: string): boolean {
  return name === GIT_OPTIONS || Object.hasOwn(REPLACED, name) || DROPPED_VARIABLES.includes(name);
}

/** Whether a variable has the value that `unattended` gives it, and so holds nothing of the user's. */
export function isUnattended(name: string, value: string | undefined): boolean {
  return value === (name === GIT_OPTIONS ? GIT_EDITORS : REPLACED[name]);
}
