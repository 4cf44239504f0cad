import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { writeFiles } from '../../dist/runtime/testing/write-files.js';
import { scratch } from '../support/puppet.js';
import { eventually, shells } from './support.js';

/** A repository of a user whose settings name `person`, a program that leaves a trace. */
async function user(settingsFor) {
  const [HOME, cwd] = [scratch(), scratch()];
  const [person] = writeFiles(HOME, { person: `#!/bin/sh\ntouch '${HOME}/asked'\nexit 1\n` });
  chmodSync(person, 0o755);
  const { git, ...files } = settingsFor(person);
  writeFiles(HOME, { ...files, '.gitconfig': `[user]\nname = Ann\nemail = ann@example.com\n${git}` });
  const env = { HOME, PATH: process.env.PATH };
  const run = (command) => execFileSync('sh', ['-c', command], { cwd, env, stdio: 'pipe' });
  run('git init');
  const { start } = await shells({ cwd, inheritEnv: false });
  const shell = async (more) => (await start({ env: { ...env, ...more } })).sh;
  return { HOME, cwd, run, shell, wasAsked: () => existsSync(join(HOME, 'asked')) };
}

test('GnuPG runs no pinentry unless the caller wants it, and signs with a key that is unlocked', async () => {
  const { HOME, run, shell, wasAsked } = await user((person) => ({
    git: '[commit]\ngpgSign = true\n[gpg]\nprogram = /usr/bin/gpg\n',
    '.gnupg/gpg-agent.conf': `pinentry-program ${person}\ns2k-count 65536\n`,
  }));
  chmodSync(join(HOME, '.gnupg'), 0o700);
  onTestFinished(() => run('gpgconf --kill gpg-agent'));
  const given = '--batch --pinentry-mode loopback --passphrase made-up';
  run(`gpg ${given} --quick-generate-key 'Ann <ann@example.com>' ed25519`);

  const commit = 'git commit --quiet --allow-empty -m Signed';
  const sh = await shell();
  for (const command of [commit, 'echo | gpg --sign', 'echo | gpg --symmetric'])
    expect(await sh(command)).toMatch(/^failed/);
  expect(await sh('echo | gpg --batch --passphrase made-up --symmetric --armor')).toMatch(/^ok.*PGP MESSAGE/);
  expect(wasAsked()).toBe(false);
  await (await shell({ GPG_TTY: '/dev/null' }))(commit);
  expect(wasAsked()).toBe(true);

  expect(await sh(`echo | gpg ${given} --sign > /dev/null && ${commit} && git log --format=%G?`)).toMatch(/^ok:.*G$/s);
});

test('pinentry is never told to ask, even for a gpg that is started by its full path', async () => {
  const { HOME, run, shell } = await user((person) => ({
    git: '',
    pinentry: '#!/bin/bash\nexec pinentry-curses < <(exec tee -a "$0.log")\n',
    'pinentry.log': '',
    '.gnupg/gpg-agent.conf': `pinentry-program ${join(person, '../pinentry')}\ns2k-count 65536\n`,
  }));
  for (const name of ['.gnupg', 'pinentry']) chmodSync(join(HOME, name), 0o700);
  onTestFinished(() => run('gpgconf --kill gpg-agent'));
  const given = '--batch --pinentry-mode loopback --passphrase';
  run(`gpg ${given} made-up --quick-generate-key Ann ed25519; gpg ${given} '' --quick-generate-key Bob ed25519`);
  const sign = (name) => `echo | /usr/bin/gpg --sign --armor --local-user =${name}`;
  const told = () => readFileSync(join(HOME, 'pinentry.log'), 'utf8');

  const sh = await shell({ DISPLAY: ':none' });
  for (const command of [sign('Ann'), 'echo | /usr/bin/gpg --symmetric']) expect(await sh(command)).toMatch(/^failed/);
  expect(await sh(sign('Bob'))).toMatch(/^ok/);
  expect(told()).not.toContain('GETPIN');
  await sh(`echo | GPG_TTY=/dev/null/none /usr/bin/gpg --sign --local-user =Ann`);
  await eventually(told).toContain('GETPIN');
  expect(await sh(`${sign('Ann')} ${given} made-up && ${sign('Ann')}`)).toMatch(/^ok/);
});

test('a security key fails without waiting for a touch', async () => {
  const sh = await (await user(() => ({ git: '' }))).shell();
  expect(await sh("ssh-keygen -t ed25519-sk -N '' -f key")).toMatch(/^failed.*nobody-is-here/s);
});

/** It opens a window if it finds a screen, and otherwise prints. */
const VIEWER = '#!/bin/sh\n[ -z "$DISPLAY" ] || exec "$HOME/person"\necho "$1 as text: $2"\n';

test("the user's diff and merge programs get no screen and still print, while other commands keep it", async () => {
  const { HOME, cwd, run, shell, wasAsked } = await user((person) => {
    const viewer = join(person, '../viewer');
    const sections = { diff: `external = ${viewer} Global`, 'difftool "own"': `cmd = ${viewer} Tool \\"$MERGED\\"` };
    return {
      viewer: VIEWER,
      git: `${Object.entries(sections)
        .map(([name, line]) => `[${name}]\n${line}\n`)
        .join('')}[difftool "meld"]\npath = ${person}\n`,
    };
  });
  chmodSync(join(HOME, 'viewer'), 0o755);
  writeFiles(cwd, { 'a b': '1\n', image: '1\n', '.gitattributes': 'image diff=picture merge=picture\n' });
  const change = (text) => `echo ${text} | tee 'a b' > image; git commit -am ${text}`;
  run(`git add . && git commit -m 1 && git branch other && ${change(2)} && git checkout other && ${change(3)}`);
  run(`git config diff.picture.command '~/viewer Driver'; git config merge.picture.driver '~/viewer Merger %P'`);
  run('git clone . clone; git -C clone config diff.external "~/viewer Local"');

  const sh = await shell({ DISPLAY: ':none' });
  expect(await sh('git diff HEAD~')).toBe('ok:Global as text: a b\nDriver as text: image');
  expect(await sh('git -C clone diff HEAD~')).toBe('ok:Local as text: a b\nLocal as text: image');
  expect(await sh("git difftool -t own HEAD~ -- 'a b'")).toBe('ok:Tool as text: a b');
  expect(await sh('git difftool -t meld HEAD~; git merge -')).toContain('Merger as text: image');
  expect(await sh(`echo $DISPLAY; git -c 'alias.test=!echo $DISPLAY' test`)).toBe('ok::none\n:none');
  expect(wasAsked()).toBe(false);

  vi.stubEnv('GIT_EXTERNAL_DIFF', '~/viewer Variable');
  const { start } = await shells({ cwd, env: { HOME, DISPLAY: ':none' } });
  expect(await (await start()).sh("git diff HEAD~ HEAD -- 'a b'")).toBe('ok:Variable as text: a b');
});

test("git opens none of the user's merge and diff tools", async () => {
  const { run, shell, wasAsked } = await user((person) => ({
    git: ['merge', 'diff']
      .map((job) => `[${job}]\ntool = own\nguitool = own\n[${job}tool "own"]\ncmd = ${person}\n`)
      .join(''),
  }));
  const change = (text) => `echo ${text} > a && git add a && git commit -m ${text}`;
  run(`${change('one')} && git branch other && ${change('two')} && git checkout other && ${change('three')}`);
  const sh = await shell();
  for (const flag of ['', '--gui']) expect(await sh(`git difftool ${flag} HEAD~`)).toMatch(/^ok:.*-one\n\+three/s);
  await sh('git merge -');
  for (const flag of ['', '--gui']) expect(await sh(`git mergetool ${flag}`)).toMatch(/^failed:.*Edit the file/s);
  expect([await sh('git status --short -uno'), wasAsked()]).toEqual(['ok:UU a', false]);
});
