import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Executor, Variables } from '../../../adapters/executors/executor.js';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { quote } from '../../../adapters/executors/shell-words.js';
import { firstInEach } from '../../../adapters/shared/instructions.js';
import { SCRIPTS_FOLDER, withGitOption } from '../../../adapters/shared/unattended.js';
import type { AgentSettings } from '../../../machines/contract/index.js';

const PROGRAMS = ['gpg', 'gpg2'];

/**
 * Runs `$program`, which may be no GnuPG or one that is too old for the option. An option that the command has wins, as
 * does a setting by which a script gives the passphrase.
 */
const RUN = `if ! grep -qs '^[[:space:]]*pinentry-mode[[:space:]]*loopback' "\${GNUPGHOME:-$HOME/.gnupg}/gpg.conf" &&
  "$program" --pinentry-mode error --version < /dev/null 2> /dev/null | grep -q GnuPG
then exec "$program" --pinentry-mode error "$@"
fi
exec "$program" "$@"
`;

/** Git's options name our script, so they are left out to find the program that its settings name. */
const OF_GIT = `program=$(GIT_CONFIG_PARAMETERS= git config --path --get-regexp '^gpg\\.(openpgp\\.)?program$' | sed -n '$s/^[^ ]* //p')
: "\${program:=gpg}"`;

/**
 * Has GnuPG start no pinentry, which holds even where a command sets `GPG_TTY` again. Only an option of its own does
 * that, so scripts take its place for git and on the `PATH`. A caller who names a terminal in `GPG_TTY` wants the prompt.
 */
export async function withoutPinentry(executor: Executor, settings: AgentSettings): Promise<AgentSettings> {
  const { files } = executor;
  const { env, inheritedEnv, home } = settings;
  const { GNUPGHOME, HOME, PATH } = { ...inheritedEnv, ...env };
  const gnupg = GNUPGHOME || join(HOME || home, '.gnupg');
  // A plain launch waits for no disk, or a simulated clock could run through its deadline meanwhile.
  if (env.GPG_TTY || !(files === localFiles ? existsSync(gnupg) : await files.typeOf(gnupg))) return settings;

  const folder = await executor.tempDir();
  const write = (name: string, choice: string): Promise<void> =>
    files.write(join(folder, name), `#!/bin/sh\n${choice}\n${RUN}`, 0o700);
  await write('gpg-for-git', OF_GIT);
  for (const name of PROGRAMS) {
    const [program] = await firstInEach(files, PATH?.split(delimiter).filter(isAbsolute) ?? [], [name]);
    if (program) await write(name, `program=${quote(program)}`);
  }
  const leading = (variables: Variables): Variables =>
    variables.PATH ? { ...variables, PATH: folder + delimiter + variables.PATH } : variables;
  return {
    ...settings,
    env: leading(env),
    inheritedEnv: withGitOption(
      { ...leading(inheritedEnv), [SCRIPTS_FOLDER]: folder },
      'gpg.program',
      join(folder, 'gpg-for-git'),
    ),
  };
}
