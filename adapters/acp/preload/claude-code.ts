import childProcess, { type ChildProcess } from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { moveOffCommandLine } from './claude-arguments.js';
import { ClaudeTap } from './claude-tap.js';
import { HostLink, restoreOptions } from './host-link.js';
import { FROM_HOST } from './names.js';

// An adapter that is no Node program passes the variables on, and Claude Code marks its commands with this one.
if (restoreOptions() && !process.env.CLAUDECODE) {
  let latest: ClaudeTap | undefined;
  const host = new HostLink({
    methods: {
      [FROM_HOST.usage]: () => latest?.usage(),
      [FROM_HOST.applySettings]: (settings) => latest?.applySettings(settings),
    },
    onRefusal: (refusal) => latest?.explain(refusal),
  });
  const { spawn } = childProcess;
  childProcess.spawn = ((...given: unknown[]) => {
    const [command, words, ...rest] = given;
    if (!Array.isArray(words) || !words.includes('--replay-user-messages'))
      return Reflect.apply(spawn, childProcess, given);
    const { args, fields } = moveOffCommandLine(words);
    const child: ChildProcess = Reflect.apply(spawn, childProcess, [command, args, ...rest]);
    if (child.stdin && child.stdout) latest = new ClaudeTap(child.stdin, child.stdout, host, fields);
    return child;
  }) as typeof spawn;
  syncBuiltinESMExports();
}
