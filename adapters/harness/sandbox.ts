import { posix } from 'node:path';
import { quote } from '../executors/shell-words.js';
import type { HarnessSandbox } from './harness-agent.js';

/** Runs a shell script in a sandbox, and gives what it prints. */
export async function run(sandbox: HarnessSandbox, command: string): Promise<string> {
  const { exitCode, stdout, stderr } = await sandbox.run({ command });
  if (exitCode !== 0) throw new Error(`a command in the sandbox ended with code ${exitCode}. ${stderr}`.trim());
  return stdout;
}

/** Where a path leads in a sandbox, whether or not it exists. Not every `realpath` takes a missing folder. */
export async function realPath(sandbox: HarnessSandbox, path: string): Promise<string> {
  const script = `found=${quote(path)}; rest=
while [ -n "$found" ] && [ ! -e "$found" ] && [ ! -L "$found" ]; do rest="/\${found##*/}$rest"; found="\${found%/*}"; done
realpath "\${found:-/}" && printf '%s' "$rest"`;
  const [found = '', rest, ...more] = (await run(sandbox, script)).split('\n');
  // Past a missing folder, `..` may lead back to a link that was never looked at.
  if (!found.startsWith('/') || rest === undefined || more.length > 0 || rest.split('/').includes('..'))
    throw new Error(`${path} could not be followed in the sandbox.`);
  return posix.resolve(found, `.${rest}`);
}
