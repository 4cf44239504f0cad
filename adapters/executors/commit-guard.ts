import { access, constants } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ReinsError } from '../../machines/contract/index.js';
import { includeFor, settingsFile } from '../shared/git-settings-file.js';
import { committableTrees, type WorkingTree } from './git-paths.js';
import { localFiles } from './local-files.js';
import type { Mount } from './mounts.js';
import { unseenParts } from './unseen-parts.js';

// Locking a hidden folder is not enough. One that is shown in part cannot be locked, and `git commit PATH` drops even
// the files that it may not look for. So hooks put such files back, and refuse a commit that still lacks one.

/** Hooks for the repositories in which a sandbox can commit and has hidden folders. */
export interface CommitGuard {
  /** The folder that holds them. */
  mount: Mount;
  /** The `-c` options with which git runs them. */
  options: [name: string, value: string][];
}

/** Those that git runs in a working tree. Ours hand over to the repository's own. */
const HOOKS = [
  ...['applypatch-msg', 'pre-applypatch', 'post-applypatch', 'pre-commit', 'pre-merge-commit', 'prepare-commit-msg'],
  ...['commit-msg', 'post-commit', 'pre-rebase', 'post-checkout', 'post-merge', 'pre-push', 'reference-transaction'],
  ...['pre-auto-gc', 'post-rewrite', 'sendemail-validate', 'post-index-change'],
];

/**
 * `deleted` runs a diff of each hidden part. `--no-verify` skips `pre-commit`, but not `reference-transaction`. That lets
 * a deletion pass if it was made elsewhere: in a commit that is fetched, picked or amended.
 */
const SCRIPT = String.raw`name=$(basename "$0")
theirs=$(git config --path --get-all core.hooksPath | grep -vxF "$(dirname "$0")" | tail -n 1)
[ -n "$theirs" ] || theirs=$(git rev-parse --git-common-dir)/hooks
hand_over() { [ ! -x "$theirs/$name" ] || "$theirs/$name" "$@"; }
put_back() {
  git rev-parse --quiet --verify MERGE_HEAD > /dev/null && return
  lost=$(deleted diff-index --cached HEAD 2> /dev/null | sed 's/^:\([0-7]*\) [0-7]* \([0-9a-f]*\) [0-9a-f]* D/\1 \2/')
  [ -z "$lost" ] || printf '%s\n' "$lost" | git update-index --index-info
}
removals() { deleted diff-tree -r -c --no-commit-id --name-only "$@" 2> /dev/null; }
case $name in
  pre-commit) put_back && hand_over "$@" && put_back ;;
  post-commit) put_back; hand_over "$@" ;;
  reference-transaction)
    updates=$(cat)
    [ "$1" != prepared ] || printf '%s\n' "$updates" | while read -r old new ref; do
      case $ref in HEAD | refs/heads/*) ;; *) continue ;; esac
      for commit in $(git rev-list --ignore-missing "$new" --not --all FETCH_HEAD 2> /dev/null); do
        lost=$(removals "$commit")
        [ -z "$lost" ] || [ "$lost" = "$(removals CHERRY_PICK_HEAD)" ] || [ -z "$(removals HEAD "$commit")" ] && continue
        echo 'This commit would delete files that the sandbox hides. Commit without --no-verify, or name the files to commit.' >&2
        exit 1
      done
    done || exit
    printf '%s\n' "$updates" | hand_over "$@" ;;
  *) hand_over "$@" ;;
esac`;

/** Writes the hooks, if any repository needs them. */
export async function guardCommits(mounts: Mount[], tempDir: () => Promise<string>): Promise<CommitGuard | undefined> {
  const hidden = mounts.filter(({ access }) => access === 'hidden' || access === 'locked');
  const found = (await Promise.all(hidden.map(({ path }) => committableTrees(dirname(path), mounts)))).flat();
  const trees = [...new Map(found.map((tree) => [tree.gitDir, tree])).values()];
  if (trees.length === 0) return undefined;
  const path = await tempDir();
  const options = await Promise.all(trees.map((tree, index) => writeHooks(join(path, `${index}`), tree, mounts)));
  return { mount: { path, access: 'readable' }, options };
}

/** Gives the option that turns them on. */
async function writeHooks(folder: string, tree: WorkingTree, mounts: Mount[]): Promise<[name: string, value: string]> {
  const [script, settings] = [join(folder, 'hook'), join(folder, 'gitconfig')];
  const diffs = unseenParts(tree, mounts).map((part) => `GIT_LITERAL_PATHSPECS=0 git "$@" --diff-filter=D -- ${part}`);
  await localFiles.write(script, `#!/bin/sh\ndeleted() {\n:\n${diffs.join('\n')}\n}\n${SCRIPT}\n`, 0o700);
  await access(script, constants.X_OK).catch((cause: unknown) => {
    const message = `The sandbox cannot guard the hidden files of ${tree.top}, as no program may run in ${folder}. Check TMPDIR.`;
    throw new ReinsError('launch_failed', message, { cause });
  });
  await Promise.all(HOOKS.map((name) => localFiles.link(script, join(folder, name))));
  await localFiles.write(settings, settingsFile([['core.hooksPath', folder]]));
  return [includeFor(tree.gitDir), settings];
}
