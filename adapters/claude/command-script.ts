import { join } from 'node:path';
import type { ProcessHost } from '../../machines/contract/index.js';
import { quote } from '../executors/shell-words.js';
import { DROPPED_VARIABLES, isInteractive, SCRIPTS_FOLDER } from '../shared/unattended.js';
import type { Environment } from './environment.js';

/**
 * Gives the variable that names a script which Claude Code runs before each command. It comes after the user's shell
 * profile, which may have named an editor or a pager again, and it ends by running any script that `env` names.
 */
export async function installCommandScript(env: Environment, host: ProcessHost): Promise<Environment> {
  const { CLAUDE_ENV_FILE: own } = env;
  const path = join(await host.tempDir(), 'before-command.sh');
  const kept = Object.entries(env).filter(([name]) => isInteractive(name));
  const lines = [
    `unset ${DROPPED_VARIABLES.join(' ')}`,
    ...kept.map(([name, value]) => `export ${name}=${quote(value)}`),
    ...(env[SCRIPTS_FOLDER] ? [`export PATH=${quote(env[SCRIPTS_FOLDER])}:"$PATH"`] : []),
    ...(own ? [`if [ -r ${quote(own)} ]; then . ${quote(own)}; fi`] : []),
  ];
  await host.files.write(path, `${lines.join('\n')}\n`);
  return { CLAUDE_ENV_FILE: path };
}
