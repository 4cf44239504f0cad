import { existsSync, type FSWatcher, watch } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Coalescer } from '../shared/coalescer.js';
import { workingTrees } from './git-paths.js';
import { accessAt, isWithin, type Mount } from './mounts.js';
import { quote } from './shell-words.js';
import { unseenParts } from './unseen-parts.js';

// Git takes a file that it cannot find for deleted, unless the index marks it `skip-worktree`. The user's index is not
// ours to mark, and a mount over it would be dropped whenever git replaces it. So a sandbox gets a copy of the files at
// the top of a read-only git folder, with the real subfolders mounted in it.

/** A copy of a git folder that follows the original. */
export interface GitMirror {
  /** The sandbox's mounts, with those that show it. */
  mounts: Mount[];
  /** Waits for the changes made so far. False if it cannot have them all, as a new subfolder needs a new mount. */
  catchUp(): Promise<boolean>;
  /** Stops following. */
  close(): void;
}

/** What a mirror needs of its sandbox. */
interface Tools {
  tempDir(): Promise<string>;
  /** Runs a script under some mounts, since git may run what a repository names. Gives whether it succeeded. */
  succeeds(script: string, mounts: Mount[]): Promise<boolean>;
}

/** What is no file, such as a hidden one, becomes a place for a mount. */
const COPY = `for name in "$copy"/*; do
  [ -e "$original/\${name##*/}" ] || rm -rf "$name"
done
for name in "$original"/*; do
  to=$copy/\${name##*/}
  case $to in "$copy/index" | *.lock) continue ;; esac
  if [ -L "$name" ] || [ -f "$name" ]; then cp -pP "$name" "$work/next" && mv -fT "$work/next" "$to"
  elif [ -d "$name" ]; then mkdir -p "$to"
  else : >> "$to"
  fi
done`;

/** Mirrors the workspace's git folder, if that is read-only and tracks a file that the mounts hide. */
export async function mirrorGit(workspace: string, mounts: Mount[], tools: Tools): Promise<GitMirror | undefined> {
  const [tree] = await workingTrees(workspace);
  if (!tree || accessAt(mounts, tree.gitDir) !== 'readable') return undefined;
  const { top, gitDir } = tree;
  const parts = unseenParts(tree, mounts);
  if (parts.length === 0 || mounts.some(({ path, access }) => access === 'writable' && isWithin(gitDir, path)))
    return undefined;

  const work = await tools.tempDir();
  const copy = join(work, 'git');
  await mkdir(copy);
  const script = `original=${quote(gitDir)} work=${quote(work)} copy=${quote(copy)}
export GIT_DIR="$original" GIT_WORK_TREE=${quote(top)} GIT_INDEX_FILE="$work/index"
git() { command git -c core.fsmonitor=false -c core.splitIndex=false -c core.hooksPath=/dev/null "$@"; }
${COPY}
cd "$GIT_WORK_TREE" && cp -p "$original/index" "$GIT_INDEX_FILE" || exit
{ ${parts.map((part) => `git ls-files -t -- ${part}`).join('\n')}
} | sed -n 's/^H //p' > "$work/unseen"
git update-index --skip-worktree --stdin < "$work/unseen" || exit
mv -f "$GIT_INDEX_FILE" "$copy/index" && [ -s "$work/unseen" ]`;
  // A checkout may remove a mount's path. Bubblewrap would then fail, or make an empty file where it can write.
  const view = (): Mount[] => [
    ...mounts
      .filter(({ path }) => existsSync(path))
      .map((mount): Mount => (mount.access === 'writable' ? { ...mount, access: 'readable' } : mount)),
    { path: work, access: 'writable' },
  ];
  const follower = follow(gitDir, () => tools.succeeds(script, view()));
  if (!follower || !(await follower.first)) return void follower?.close();

  const mounted = await foldersIn(copy);
  const real = mounted.map((name) => join(gitDir, name));
  return {
    mounts: [
      ...real.map((path): Mount => ({ path, access: 'readable', source: path })),
      ...mounts,
      { path: gitDir, access: 'readable', source: copy },
    ],
    async catchUp() {
      await follower.settled();
      return (await foldersIn(copy).catch(() => [])).every((name) => mounted.includes(name));
    },
    close: follower.close,
  };
}

async function foldersIn(path: string): Promise<string[]> {
  const entries = await readdir(path, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
}

/** Runs `update` now and after each change in a folder, one run at a time. Undefined if the system has no watches left. */
function follow(
  folder: string,
  update: () => Promise<boolean>,
): { first: Promise<boolean>; settled(): Promise<void>; close(): void } | undefined {
  let watcher: FSWatcher;
  try {
    watcher = watch(folder, { persistent: false });
  } catch {
    return undefined;
  }
  const first = update();
  const ignore = (): void => {};
  const updates = new Coalescer(() => update().then(ignore, ignore));
  updates.idle = first.then(ignore, () => watcher.close());
  watcher.on('error', ignore).on('change', (_, name) => {
    if (!String(name).endsWith('.lock')) void updates.request();
  });
  async function settled(): Promise<void> {
    // The event loop reads the watcher's pending events between these two.
    await setImmediate();
    await setImmediate();
    await updates.idle;
  }
  return { first, settled, close: () => watcher.close() };
}
