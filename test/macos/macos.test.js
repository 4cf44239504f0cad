// No Mac runs these. They hold Reins to what simulation.js takes from the documentation.
import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { writeFiles } from '../../dist/runtime/testing/write-files.js';
import { childrenOf, eventually, family, scratchFolder, track } from '../adapters/process/harness.js';

function launchOf(scenario, given, { cwd = scratchFolder(), env } = {}) {
  const [simulation, host] = ['simulation.js', 'host.js'].map((name) => join(import.meta.dirname, name));
  const options = { cwd, env: { PATH: process.env.PATH, HOME: scratchFolder(), USER: 'ann', ...env } };
  return [process.execPath, ['--import', simulation, host, scenario, JSON.stringify(given)], options];
}

const onMac = async (...args) => JSON.parse((await promisify(execFile)(...launchOf(...args))).stdout);

describe.runIf(process.platform === 'linux')('on a simulated Mac', () => {
  test.each([
    ['a close', (host) => host.stdin.end()],
    ["the host's death", (host) => host.kill('SIGKILL')],
  ])('%s ends the descendants and the holder of the input, and spares all else', async (_, end) => {
    const bystander = track([`bystander ${spawn('sleep', ['120'], { stdio: 'ignore' }).pid}`]);
    const kinds = ['plain', 'wiped', 'session'];
    const host = spawn(...launchOf('family', { ...family('stubborn', kinds), holdInput: true }));
    track([`host ${host.pid}`]);
    const lines = [];
    for await (const line of createInterface(host.stdout)) if (lines.push(line) > kinds.length) break;
    // A command line is blank for a moment during an exec.
    const holder = await vi.waitUntil(() => childrenOf(host.pid, '2147483647')[0], 20_000);
    const living = track([...lines, `holder ${holder}`]);
    end(host);
    await once(host, 'exit');
    await eventually(() => expect(living()).toEqual([]));
    expect(bystander()).toEqual(['bystander']);
  });

  test('a process that is left in the second in which its session began keeps that awake', async () => {
    expect(await onMac('sleep', {})).toEqual([false, true]);
  });

  test('a path in another case or on the data volume is the same path', async () => {
    const root = scratchFolder();
    const cwd = join(root, 'Repo');
    writeFiles(root, { 'Repo/src/a': '', 'Repo/keys/a': '', 'Repo/state/homes/login': '', other: '' });
    mkdirSync(join(cwd, '.git'));
    const expected = [
      ['edit', join(root, 'REPO/SRC/new'), true],
      ['read', `/System/Volumes/Data${cwd}/src/a`, true],
      ['read', join(root, 'OTHER'), false],
      ['read', join(root, 'repo/KEYS/a'), false],
      ['read', `/System/Volumes/Data${cwd}/keys/a`, false],
      ['read', 'State/homes/login', false],
      ['read', 'AGENTS.DB', false],
      ...['.GIT/config', '.Claude/settings.json', '.mcp.jſon', '.g\u200cit/config'].map((path) => [
        'edit',
        path,
        false,
      ]),
    ];
    const given = {
      actions: expected.map(([type, path]) => ({ type, paths: [path] })),
      runtime: { store: 'agents.db', stateDir: join(root, 'repo/STATE') },
      session: { permissions: 'allow-edits', rules: { deny: [{ read: 'keys' }] } },
    };
    const results = await onMac('paths', given, { cwd });
    expect(expected.map(([type, path], index) => [type, path, results[index]])).toEqual(expected);
  });

  test('copyLogin takes the login from the keychain, before a file and without its refresh token', async () => {
    const [home, moved] = [scratchFolder(), scratchFolder()];
    const login = (accessToken, refreshToken = 'made-up') => ({ claudeAiOauth: { accessToken, refreshToken } });
    const item = (suffix) => `find-generic-password -a ann -s Claude Code-credentials${suffix} -w`;
    const KEYCHAIN = JSON.stringify({
      [item('')]: JSON.stringify(login('usual')),
      [item(`-${createHash('sha256').update(moved).digest('hex').slice(0, 8)}`)]: Buffer.from(
        JSON.stringify(login('moved é')),
      ).toString('hex'),
    });
    const [file] = writeFiles(home, { '.claude/.credentials.json': JSON.stringify(login('filed')) });
    const lent = (copyLogin, env) => onMac('login', { copyLogin }, { env: { HOME: home, KEYCHAIN, ...env } });
    const logins = await Promise.all([
      lent(true),
      lent({ home: join(home, '.claude') }),
      lent(true, { CLAUDE_CONFIG_DIR: moved }),
      lent({ home: moved }),
      lent({ file }),
      lent(true, { KEYCHAIN: '{}' }),
    ]);
    expect(logins).toEqual(['usual', 'usual', 'moved é', 'moved é', 'filed', 'filed'].map((token) => login(token, '')));
    expect(await lent({ home: scratchFolder() })).toBe('auth');
  });
});
