import childProcess, { type ChildProcess } from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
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
  childProcess.spawn = ((...args: unknown[]) => {
    const child: ChildProcess = Reflect.apply(spawn, childProcess, args);
    const { stdin, stdout, spawnargs } = child;
    if (stdin && stdout && spawnargs.includes('--replay-user-messages')) latest = new ClaudeTap(stdin, stdout, host);
    return child;
  }) as typeof spawn;
  syncBuiltinESMExports();
}
