import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** Runs git in a folder, with none of the user's settings. */
export function git(folder, ...args) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.test'];
  return execFileSync('git', [...identity, '-C', folder, ...args], {
    encoding: 'utf8',
    env: { PATH: process.env.PATH },
  }).trim();
}

/** Writes files by relative path, and commits them to the repository in a folder, which is made if need be. */
export function commit(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  git(folder, '-c', 'init.defaultBranch=main', 'init', '--quiet');
  git(folder, 'add', '--all');
  git(folder, 'commit', '--quiet', '--message=Work');
  return git(folder, 'rev-parse', 'HEAD');
}
