import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, dirname } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { onTestFinished } from 'vitest';
import { realAgent } from '../support/real-agent.js';

/**
 * Like `realAgent('claude')`, for a program that finds Claude Code as a user's would: on the `PATH`, with its key and
 * the scripted model's address in an environment that is built from nothing. `launch` starts such a program.
 */
export async function offlineHost(setup) {
  const agent = await realAgent('claude', setup);
  const { env, auth, executable } = agent.options();
  const PATH = [dirname(executable), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter);
  const base = { ...env, PATH, ANTHROPIC_API_KEY: auth.apiKey, TERM: 'xterm' };
  return {
    ...agent,
    launch: (argv, options = {}) => launch(argv, { cwd: agent.cwd, ...options, env: { ...base, ...options.env } }),
  };
}

/** With `terminal`, the program runs on a pseudo-terminal, and all that it shows arrives as `stdout`. It has no width but `columns`. */
function launch(argv, { terminal = false, columns = 0, ...options }) {
  const [command, ...args] = terminal
    ? onTerminal(columns ? ['sh', '-c', `stty cols ${columns}; exec "$@"`, 'sh', ...argv] : argv)
    : argv;
  const child = spawn(command, args, options);
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      output[name] += text;
      child.emit('output');
    });
  }
  /** All the output as a person reads it. */
  const text = () => stripVTControlCharacters(output.stdout + output.stderr).replaceAll('\r', '');
  const done = once(child, 'close').then(([code]) => ({ code, ...output, text: text() }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await done;
  });

  return {
    child,
    done,
    text,
    type: (keys) => child.stdin.write(keys),
    /** Resolves once some words have been shown a number of times. */
    async shows(words, times = 1) {
      while (text().split(words).length <= times) {
        const ended = await Promise.race([once(child, 'output').then(() => false), done]);
        if (ended) throw new Error(`The program ended without showing "${words}":\n${text()}`);
      }
    },
  };
}

function onTerminal(argv) {
  if (process.platform === 'darwin') {
    const relay = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';
    return ['python3', '-c', relay, ...argv];
  }
  const quoted = argv.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  return ['script', '--quiet', '--return', '--command', `exec ${quoted.join(' ')}`, '/dev/null'];
}
