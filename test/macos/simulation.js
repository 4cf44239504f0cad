// Loaded ahead of a host by `--import`, it makes Linux look as macOS is documented to: no /proc, a `ps` with times in whole
// seconds that hides the environment of system programs, a keychain, and a `realpath` that ignores case.
import childProcess from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';

const { execFile, spawn } = childProcess;
const run = promisify(execFile);
const { readdirSync, readFileSync } = fs;

const PROGRAMS = {
  async '/bin/ps'([flags, ...columns], { env }) {
    if (flags !== '-axwwE') throw new Error(`ps: unknown flags ${flags}`);
    const { stdout } = await run('/bin/ps', ['axww', ...columns], { env, maxBuffer: Infinity });
    return stdout.replace(/^ *(\d+) .*$/gm, (row, pid) => `${row} ${environmentOf(pid)}`);
  },
  '/sbin/mount': () => '/dev/disk3s5 on / (apfs, local, journaled)\n',
  '/usr/bin/security'(args) {
    const item = JSON.parse(process.env.KEYCHAIN ?? '{}')[args.join(' ')];
    if (item === undefined) throw new Error('The specified item could not be found in the keychain.');
    return `${item}\n`;
  },
};

function environmentOf(pid) {
  try {
    if (['dash', 'bash', 'sleep'].includes(basename(fs.readlinkSync(`/proc/${pid}/exe`)))) return '';
    return readFileSync(`/proc/${pid}/environ`, 'utf8').replaceAll('\0', ' ').replaceAll('\n', '\\012');
  } catch {
    return '';
  }
}

Object.defineProperty(process, 'platform', { value: 'darwin' });

childProcess.execFile = Object.assign((...args) => execFile(...args), {
  [promisify.custom]: async (file, ...rest) =>
    PROGRAMS[file] ? { stdout: await PROGRAMS[file](...rest) } : run(file, ...rest),
});

// The reaper is a Node process of its own.
childProcess.spawn = (command, args, options) => {
  const more = args?.includes?.('reins-watchdog') && { NODE_OPTIONS: `--import=${import.meta.url}` };
  return spawn(command, args, more ? { ...options, env: { ...options.env, ...more } } : options);
};

fs.readdirSync = (path, ...rest) => readdirSync(path === '/proc' ? '/no/proc' : path, ...rest);

const { native } = fs.realpathSync;
fs.realpathSync.native = (path) => {
  const spelt = (folder, name) =>
    join(folder, readdirSync(folder).find((entry) => entry.toLowerCase() === name.toLowerCase()) ?? name);
  const [, volume = '', rest] = /^(\/System\/Volumes\/Data)?(.*)$/s.exec(path);
  return volume + native(rest.split('/').reduce(spelt, '/'));
};

syncBuiltinESMExports();
