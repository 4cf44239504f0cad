import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll } from 'vitest';

/**
 * Starts an sshd on loopback for the current file, with throwaway keys and a throwaway `home`. It has a mount namespace
 * of its own, in which `far` is a folder that this process sees only as empty. `sh` runs a command there.
 */
export async function startSshd() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'reins-sshd-')));
  const [far, home, hostKey, identityFile] = ['far', 'far/home', 'host-key', 'user-key'].map((name) =>
    join(root, name),
  );
  for (const key of [hostKey, identityFile]) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  mkdirSync(far);
  const port = await freePort();
  const config = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${hostKey}`,
    `AuthorizedKeysFile ${identityFile}.pub`,
    `SetEnv HOME=${home} TMPDIR=${far}/tmp ONLY_THERE=yes`,
    // The default, post-quantum key exchange costs each connection several times as much CPU.
    'KexAlgorithms curve25519-sha256',
    ...['PidFile none', 'StrictModes no', 'PasswordAuthentication no', 'PermitUserRC no', 'MaxStartups 100'],
  ];
  writeFileSync(join(root, 'sshd_config'), `${config.join('\n')}\n`);
  const script = `mount -t tmpfs far "$1" && mkdir "$1/home" "$1/tmp" && mount -t tmpfs run /run && mkdir -m 755 /run/sshd &&
    exec /usr/sbin/sshd -D -e -f "$2"`;
  const sshd = spawn('unshare', ['--mount', 'sh', '-c', script, 'sh', far, join(root, 'sshd_config')], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  afterAll(() => {
    sshd.kill();
    rmSync(root, { recursive: true });
  });
  const [line] = await once(createInterface(sshd.stderr), 'line');
  if (!line.startsWith('Server listening')) throw new Error(`sshd did not start. It needs root: ${line}`);

  const options = {
    StrictHostKeyChecking: 'accept-new',
    UserKnownHostsFile: join(root, 'known'),
    IdentitiesOnly: 'yes',
  };
  const enter = ['nsenter', '--mount', '--target', String(sshd.pid)];
  return {
    far,
    home,
    executor: { type: 'ssh', host: '127.0.0.1', port, identityFile, configFile: '/dev/null', options },
    /** A command executor for the same files. */
    prefixed: {
      type: 'command',
      prefix: [...enter, 'env', '-i', 'PATH=/usr/bin:/bin', `HOME=${home}`, `TMPDIR=${far}/tmp`],
    },
    sh: (command, ...args) =>
      execFileSync(enter[0], [...enter.slice(1), 'sh', '-ec', command, 'sh', ...args], {
        encoding: 'utf8',
        env: { PATH: process.env.PATH, HOME: home },
      }),
  };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
