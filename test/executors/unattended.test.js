import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { writeFiles } from '../../dist/runtime/testing/write-files.js';
import { scratch } from '../support/puppet.js';
import { shells } from './support.js';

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
  return { HOME, run, shell, wasAsked: () => existsSync(join(HOME, 'asked')) };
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
