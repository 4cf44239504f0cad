import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { writeFiles } from '../write-files.js';
import { startHost } from './start-host.js';
import type { Case } from './steps.js';

const PROGRAM_VARIABLES = ['EDITOR', 'VISUAL', 'PAGER', 'GIT_EDITOR', 'GIT_PAGER', 'GIT_ASKPASS', 'SSH_ASKPASS'];

/** Each line would wait for a person at a terminal. None reaches the network. Gemini CLI empties `DISPLAY` by itself. */
const COMMANDS = `git="git -c user.name=Ann -c user.email=ann@example.com"
$git checkout --orphan unattended
$git commit --allow-empty
$git commit --allow-empty -m First
$git rebase --interactive --root
$git commit --allow-empty --gpg-sign -m Signed
echo changed > changed && git add changed && git difftool --cached -- changed
git diff --cached
git reset
[ "$GPG_TTY" = "$(printf '\\r\\r')" ] || $1 pinentry
[ "\${DISPLAY+set}$2" ] || echo 'A browser has no screen' >> log
for program in "\${VISUAL:-$1}" "\${EDITOR:-$1}" "\${PAGER:-$1}" "$(git var GIT_PAGER)"; do $program /dev/null; done
printf 'protocol=https\\nhost=git.invalid\\n\\n' | git credential fill
ssh-keygen -q -t ed25519 -N made-up -f key && DISPLAY=:none ssh-keygen -y -f key
(read -r answer < /dev/tty)
read -r answer
$git -c sequence.editor='echo planned >> log #' rebase --interactive --root
git log --format=%s >> log
`;

/** It asks unless it is told not to. */
const GPG = `#!/bin/sh
case "$*" in *--version) echo GnuPG ;; '--pinentry-mode error '*) exit 2 ;; *) exec ./person gpg ;; esac
`;

/** What an agent does with nobody at the keyboard. */
export const UNATTENDED_CASES: Case[] = [
  {
    name: 'no editor, pager or password prompt waits for a person',
    async run(bench) {
      const { cwd, home, model, options, profile } = bench;
      const [program = '', script, log = ''] = writeFiles(cwd, {
        person: `#!/bin/sh\necho "A person was asked: $*" >> '${join(cwd, 'log')}'\nexit 1\n`,
        'commands.sh': COMMANDS,
        log: '',
      });
      const [gpg = ''] = writeFiles(home, { 'bin/gpg': GPG });
      for (const path of [program, gpg]) chmodSync(path, 0o755);
      // Some of these settings are split at spaces, which the workspace's path may have.
      const person = './person';
      const window = `test -z \\"$DISPLAY\\" || ${person}`;
      const core = ['editor', 'pager', 'askPass'].map((name) => `${name} = ${person}\n`).join('');
      const tools = `[gpg]\nprogram = "${gpg}"\n[diff]\ntool = own\nexternal = ${window}\n[difftool]\nprompt = false\n[difftool "own"]\ncmd = ${person}\n`;
      writeFiles(home, {
        '.gitconfig': `[core]\n${core}[sequence]\neditor = ${person}\n${tools}`,
        '.gnupg/gpg.conf': '',
      });
      const variables = { ...Object.fromEntries(PROGRAM_VARIABLES.map((name) => [name, person])), DISPLAY: ':none' };
      // A lived-in home's profile puts this folder first too.
      const env = { ...options.env, PATH: [dirname(gpg), options.env?.PATH ?? process.env.PATH].join(delimiter) };

      // Another machine gets none of the host's variables, and so has no screen to keep.
      const elsewhere = ['ssh', 'command'].includes(options.executor?.type ?? '') ? 'elsewhere' : '';
      model.add({ toolCalls: [profile.tools.command(`sh '${script}' '${person}' ${elsewhere}; gpg --sign log`)] });
      const session = { ...options, permissions: 'allow-all', inheritEnv: true, env } as const;
      await startHost(bench, session, 'Commit it.', { variables }).exited;
      assert.equal(readFileSync(log, 'utf8'), 'planned\nFirst\n');
    },
  },
];
