// The shell scripts that work on a session's checkpoints. Each runs in the workspace, on the agent's machine and outside any
// sandbox. `$STORE` is our git folder, `$TEMP` has the script's input, and the arguments are pathspecs of what to record.
// Paths are from the top of the user's repository, in git's quoting, so a name may hold any byte.

import { RECORD_MODES, SET_MODES } from './mode-scripts.js';

/** Stands in the index for a file in a repository inside the workspace, so that git looks into that like any folder. */
const PLACEHOLDER = '.reins-absent';
const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';

/** `theirs` only reads the user's repository, for what it ignores. Ours has no settings of theirs, and keeps each byte as it is. */
const PRELUDE = String.raw`
set -eu
command -v git > /dev/null || exit 127
theirs() { git -c core.fsmonitor=false -c core.quotePath=true "$@" 2> /dev/null; }
here=$(pwd -P) prefix= index=
if theirs rev-parse --path-format=absolute --git-path index --git-path info/exclude --show-prefix > "$TEMP/found"; then
  { IFS= read -r index; IFS= read -r exclude; IFS= read -r prefix || :; } < "$TEMP/found"
  if [ -n "$prefix" ] && theirs check-ignore --quiet --no-index .; then prefix= index=; fi
fi
ignore=$(theirs config --path core.excludesFile) || ignore=
top=$here/; top=${'$'}{top%"$prefix"}
ours() {
  GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git --git-dir="$STORE" --work-tree="$top" ${'$'}{ignore:+-c "core.excludesFile=$ignore"} \
    -c core.looseCompression=1 -c core.splitIndex="$split" -c splitIndex.sharedIndexExpire=1.day.ago "$@"
}
split=true watched=$STORE/watched
if [ ! -e "$STORE/info/attributes" ]; then
  rm -f "$STORE/config.lock" "$STORE/HEAD.lock"
  GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git init --quiet --bare --template= "$STORE"
  mkdir -p "$STORE/info"
  echo '* -text -filter -ident -working-tree-encoding' > "$STORE/attributes"
  mv "$STORE/attributes" "$STORE/info/attributes"
fi
if [ -n "$index" ]; then [ "$STORE/info/exclude" -ef "$exclude" ] || ln -sf "$exclude" "$STORE/info/exclude"; fi
`;

/** Only the session's owner writes to the index, one script at a time, so a lock is that of a script which was killed. */
const OWN_INDEX = '[ ! -e "$STORE/index.lock" ] || rm -f "$STORE/index.lock"\n';

/** Goes on with a copy of the index. */
const OTHER_INDEX = `
[ ! -e "$STORE/index" ] || cp -p "$STORE/index" "$TEMP/index"
export GIT_INDEX_FILE="$TEMP/index"; split=false watched=/dev/null
`;

/** Brings the index up to date. A file may vanish while it is read, hence the retry. */
const RECORD = String.raw`
new_files() {
  ours ls-files --full-name --others --exclude-standard -- "$@" || return
  # What the user's repository tracks is not ignored, whatever its patterns say.
  [ ! -s "$STORE/tracked" ] || (export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    xargs -0 git --git-dir="$STORE" --work-tree="$top" --literal-pathspecs ls-files --full-name --others -- < "$STORE/tracked")
}
record() {
  ours diff-files --name-status -- . > "$TEMP/changed" &
  new_files "$@" > "$TEMP/new" || return
  wait $! || return
  sed -n 's/^D.//p' "$TEMP/changed" > "$TEMP/gone"
  while grep -E '/"?$' "$TEMP/new" > "$TEMP/nested"; do
    sed -E 's|/("?)$|/${PLACEHOLDER}\1|' "$TEMP/nested" | tee -a "$TEMP/gone" | sed 's|^|100644 ${EMPTY_BLOB}${'\t'}|' |
      ours -C "$top" update-index --index-info || return
    new_files "$@" > "$TEMP/new" || return
    # Git takes some names into no index.
    if grep -E '/"?$' "$TEMP/new" | cmp -s - "$TEMP/nested"; then
      grep -Ev '/"?$' "$TEMP/new" > "$TEMP/rest"; mv "$TEMP/rest" "$TEMP/new"
    fi
  done
  sed -n 's/^[^D].//p' "$TEMP/changed" >> "$TEMP/new"
  [ ! -s "$TEMP/gone" ] && [ ! -s "$TEMP/new" ] || cat "$TEMP/gone" "$TEMP/new" >> "$watched" || return
  [ ! -s "$TEMP/gone" ] || ours -C "$top" update-index --force-remove --stdin < "$TEMP/gone" || return
  [ ! -s "$TEMP/new" ] || ours -C "$top" $packed update-index --add --remove --replace --stdin < "$TEMP/new"
}
if [ -n "$index" ] && [ -e "$index" ] && [ ! "$STORE/tracked" -nt "$index" ]; then
  theirs ls-files -z --cached --ignored --exclude-standard -- "$@" > "$STORE/tracked.$$" || :
  mv "$STORE/tracked.$$" "$STORE/tracked"
fi
# The first checkpoint goes into one pack, and not into a file for each object. An older git would make a pack for each.
packed=
[ -e "$STORE/index" ] || case $(git version) in *' 2.3'[89].* | *' 2.'[4-9]?.* | *' '[3-9].*) packed='-c core.bigFileThreshold=0' ;; esac
record "$@" 2> /dev/null || record "$@"
`;

const PLACE = String.raw`printf '%s\n' "$prefix"`;

/** The scripts, by what they do. */
export const SCRIPTS = {
  /** Prints a tree of the files, the object that has their modes, and then the workspace's place in its repository. */
  record: `${PRELUDE}${OWN_INDEX}${RECORD}
ours write-tree &
${RECORD_MODES}
wait $!
ours hash-object -w --no-filters "$STORE/modes"
${PLACE}`,
  /** As `record`, for one who does not hold the session. It records no modes. */
  look: `${PRELUDE}${OTHER_INDEX}${RECORD}ours write-tree; echo none; ${PLACE}`,

  /** Prints each object that the input names. */
  read: `${PRELUDE}ours cat-file --batch < "$TEMP/input"`,
  /** Stores the input, and prints its object. */
  write: `${PRELUDE}ours hash-object -w --stdin < "$TEMP/input"`,
  /** Prints the files and folders of the input's tree. */
  list: `${PRELUDE}read -r tree < "$TEMP/input"; ours ls-tree -r -t --full-tree "$tree"`,

  /** For each line of the input with two trees, prints that line and the raw changes between them. */
  compare: `${PRELUDE}
tr ' ' '\\n' < "$TEMP/input" | ours cat-file --batch-check | grep ' missing$' ||
  ours -C "$top" diff-tree -r --stdin < "$TEMP/input"`,

  /** Prints the tree that the input, a list of index entries, makes of the present. Then, the paths that its rules ignore. */
  propose: `${PRELUDE}${OTHER_INDEX}
ours ls-files --full-name --stage > "$TEMP/present"
ours update-index --index-info < "$TEMP/input"
ours write-tree
mkdir -p "$TEMP/rules"
ours -C "$top" ls-files -z -- ':(glob)**/.gitignore' | ours -C "$top" checkout-index --prefix="$TEMP/rules/" -z --stdin
{ echo /; [ -z "$index" ] || theirs ls-files --full-name || :; } > "$TEMP/theirs"
top=$TEMP/rules
for entries in /dev/null "$TEMP/present"; do
  ours -C "$top" update-index --index-info < "$entries"
  ours -C "$top" ls-files --cached --ignored --exclude-standard
done | grep -Fxv -f "$TEMP/theirs" || :`,

  /** Prints the tree that the input makes of the present. Then, each file that is in its way, and each of its own that is absent. */
  prepare: `${PRELUDE}${OTHER_INDEX}
ours update-index --index-info < "$TEMP/input"
ours write-tree
ours ls-files --full-name --killed | sed 's/^/K /'
ours diff-files --name-only --diff-filter=D -- . | sed 's/^/D /'`,

  /** Changes the files from one tree to another, and sets the modes on the input's further lines. Until then, what it writes is private. */
  restore: `${PRELUDE}${OWN_INDEX}
read -r present wanted < "$TEMP/input"
sed 1d "$TEMP/input" > "$TEMP/modes"
cut -f 2 "$TEMP/modes" >> "$watched"
umask 077
ours read-tree -m -u "$present" "$wanted"
${SET_MODES}`,
};
