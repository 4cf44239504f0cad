import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { type OwnedProcess, ReinsError } from '../../machines/contract/index.js';
import { checkLaunch } from '../process/launch-errors.js';
import type { ProcessScope } from '../process/process-scope.js';
import type { Variables } from './executor.js';
import { quote } from './shell-words.js';
import type { Transport } from './transport.js';

/**
 * Where and how the system's ssh connects.
 *
 * @inline
 */
export interface SshTarget {
  host: string;
  user?: string | undefined;
  port?: number | undefined;
  identityFile?: string | undefined;
  configFile?: string | undefined;
  /** Settings as in `ssh_config`. */
  options?: Record<string, string> | undefined;
}

/** Of two values for a setting, ssh takes the first, so these hold whatever the user's files say. */
const PINNED = {
  BatchMode: 'yes',
  RequestTTY: 'no',
  RemoteCommand: 'none',
  ForwardAgent: 'no',
  ForwardX11: 'no',
  GatewayPorts: 'no',
  ControlPersist: 'no',
  // Relative, since a socket's path has room for only about 100 bytes.
  ControlPath: 'socket',
  ServerAliveCountMax: '3',
};

/**
 * Runs a program that is killed as soon as its input ends. Around the connection, this closes an agent's output soon after
 * its input when the host dies. In the gap between the two, Gemini stops its command and calls the model again.
 */
const UNTIL_INPUT_ENDS = `mkfifo input || exit
exec 3<&0
{ cat <&3 > input; kill -KILL $$; } > /dev/null 2>&1 &
exec "$@" < input 3<&-`;

/** One connection, which the first program opens and the rest share. It gives up after `lostAfterMs` of silence. */
export async function sshTransport(
  scope: ProcessScope,
  target: SshTarget,
  env: Variables,
  lostAfterMs: number,
): Promise<Transport> {
  const { host, user, port, identityFile, configFile, options = {} } = target;
  const cwd = await scope.tempDir();
  const settings = [PINNED, { ServerAliveInterval: Math.ceil(lostAfterMs / 4000) }, options].flatMap(Object.entries);
  const flags = Object.entries({ l: user, p: port, i: identityFile, F: configFile });
  const args = [
    ...settings.flatMap(([name, value]) => ['-o', `${name}=${value}`]),
    ...flags.flatMap(([name, value]) => (value === undefined ? [] : [`-${name}`, String(value)])),
  ];
  const run = ([command = '', ...rest]: string[], onLine: (line: string) => void): Promise<OwnedProcess> =>
    scope.spawn({ command, args: rest, env, onLine }, { cwd, option: 'PATH' });
  await checkLaunch({ command: 'ssh', env }, cwd, 'PATH');
  let isFirst = true;

  async function forward(flag: '-L' | '-R', listen: number, to: number): Promise<string> {
    let reply = '';
    // With the user's settings, ssh would ask for their forwardings as well.
    const request = [
      '-F',
      '/dev/null',
      '-S',
      PINNED.ControlPath,
      '-O',
      'forward',
      flag,
      `127.0.0.1:${listen}:127.0.0.1:${to}`,
    ];
    const program = await run(['ssh', ...request, '--', host], (line) => (reply = line));
    const end = await program.ended;
    await program.close();
    if (program.exitCode === 0) return reply;
    throw new ReinsError(
      'launch_failed',
      `${host} did not forward a port. Check its AllowTcpForwarding. ${end.message}`,
    );
  }

  return {
    name: host,
    start(words, onLine) {
      // The user's own forwardings would collide between sessions, and are not the agent's to use.
      const own = ['-o', `ControlMaster=${isFirst ? 'yes' : 'no'}`, '-o', 'ClearAllForwardings=yes'];
      const wrapper = isFirst ? ['/bin/sh', '-c', UNTIL_INPUT_ENDS, 'sh'] : [];
      isFirst = false;
      return run([...wrapper, 'ssh', ...own, ...args, '--', host, `exec ${quote(...words)}`], onLine);
    },
    async reachPort(remote) {
      const local = await freePort();
      await forward('-L', local, remote);
      return local;
    },
    offerPort: async (local) => Number(await forward('-R', 0, local)),
  };
}

/** ssh can choose a port only on the other machine. */
async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
