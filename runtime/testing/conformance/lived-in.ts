import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { AgentProfile } from '../agent-profile.js';
import type { ScriptedModel } from '../model/index.js';
import { writeFiles } from '../write-files.js';

/** The folder, under a bench's own, that holds a lived-in home and workspace. */
export const LIVED_IN_FOLDER = 'Zoë’s work (2)';

/** Where a company's gateway to the model stands, behind a certificate that only its own authority vouches for. */
export const GATEWAY = 'models.company.example';

const NODE = '.nvm/versions/node/v22.0.0/bin/node';

/** The case for editors makes the program `person`, and sees whether it runs. */
const SHELL_PROFILE = `echo "Welcome back."
export NVM_DIR="$HOME/.nvm" EDITOR=./person GIT_EDITOR=./person
. "$NVM_DIR/nvm.sh"
[ ! -d "$HOME/bin" ] || export PATH="$HOME/bin:$PATH"
alias ls='ls --color=always' rm='rm -i'
`;

const GIT_CONFIG = `[user]
name = Tester
email = tester@example.com
[core]
editor = vim
pager = less
excludesFile = ~/.config/git/ignore
[color]
ui = always
[diff]
noprefix = true
[protocol "file"]
allow = always
`;

/** One script, as each spawn from a large test process is slow. Its argument is the library's folder. */
const COMMIT_BOTH = `git -C "$1" init --template=
git -C "$1" add .
git -C "$1" -c maintenance.auto=false commit -m 'Start the library'
git submodule add "$1" vendor/library
git add .
git -c maintenance.auto=false commit -m 'Start the monorepo'`;

/** Gives a home shell profiles, a version manager and a company's authority. Returns the variables that point to them. */
export function furnishHome(home: string, model: ScriptedModel): Record<string, string> {
  const [node = '', authority = ''] = writeFiles(home, {
    [NODE]: `#!/bin/sh\nMANAGED_BY=nvm exec '${process.execPath}' "$@"\n`,
    'Company certificates/root.pem': model.answerFor([GATEWAY]),
    '.nvm/nvm.sh': `export PATH="$NVM_DIR/${dirname(NODE).slice('.nvm/'.length)}:$PATH"\n`,
    '.nvm/alias/default': '22\n',
    ...Object.fromEntries(['.profile', '.bashrc', '.zshrc'].map((name) => [name, SHELL_PROFILE])),
    '.gitconfig': GIT_CONFIG,
    '.config/git/ignore': '.DS_Store\n',
    '.ssh/config': 'Host *\n  AddKeysToAgent yes\n',
  });
  chmodSync(node, 0o755);
  return {
    PATH: [dirname(node), process.env.PATH].join(delimiter),
    NVM_DIR: join(home, '.nvm'),
    NODE_EXTRA_CA_CERTS: authority,
    SSL_CERT_FILE: authority,
  };
}

/** Makes an empty repository a monorepo with a commit, links, a submodule, and instructions at two levels. */
export function furnishWorkspace(cwd: string, home: string, { instructionsFile }: AgentProfile): void {
  const library = join(dirname(cwd), 'shared library');
  writeFiles(library, { 'index.js': 'export const ripe = true;\n' });
  writeFiles(cwd, {
    'package.json': JSON.stringify({ private: true, workspaces: ['packages/*'] }),
    '.gitignore': 'node_modules\n',
    '.nvmrc': '22\n',
    'docs/agent notes.md': 'Prune the orchard in winter.\n',
    'packages/web app/package.json': JSON.stringify({ name: 'web' }),
    [`packages/web app/${instructionsFile}`]: 'Graft the web app in spring.\n',
    'node_modules/.package-lock.json': '{}',
  });
  symlinkSync('docs/agent notes.md', join(cwd, instructionsFile));
  symlinkSync('../packages/web app', join(cwd, 'node_modules/web'));
  symlinkSync('packages/removed', join(cwd, 'dangling'));
  const env = { PATH: process.env.PATH, HOME: home };
  execFileSync('sh', ['-ec', COMMIT_BOTH, 'sh', library], { cwd, env, stdio: 'pipe' });
}
