import { MAX_LINKS } from './local-files.js';

// The program of a control shell. It needs Linux's /proc, and the tools of coreutils or BusyBox.
// `$mark` is set before it: the variable that each of the session's programs carries, with a number and a dot as its value.

/** The status of an operation that found nothing to give. */
export const NOTHING = 90;

/** Follows the mark in the name of a keeper's further variable. */
export const KEEPER = '-KEEPER=';

/** A file in the shell's folder. With it there, the end of the connection stops its programs without a SIGTERM. */
export const ABRUPT = 'abrupt';

/** `dot` keeps the line ends at the end of a name, which `$(...)` would drop. */
const FILES = `
type_of() {
  if [ -f "$1" ]; then printf file; elif [ -d "$1" ]; then printf folder
  elif [ -e "$1" ] || [ -L "$1" ]; then printf other; else return ${NOTHING}; fi
}
read_file() { [ -f "$1" ] && [ -r "$1" ] && [ "$(wc -c < "$1")" -le "$2" ] || return ${NOTHING}; cat "$1"; }
read_bytes() { [ -f "$1" ] && [ -r "$1" ] || return ${NOTHING}; tail -c "+$(($2 + 1))" "$1" | head -c "$3" | base64; }
list() {
  cd "$1" || return 0
  for name in .[!.]* ..?* *; do if [ -e "./$name" ] || [ -L "./$name" ]; then printf '%s/' "$name"; fi; done
}
real_path() {
  rest=$1/ real= links=0
  while [ -n "$rest" ]; do
    name=\${rest%%/*} rest=\${rest#*/}
    case $name in '' | .) continue ;; ..) real=\${real%/*}; continue ;; esac
    if [ ! -L "$real/$name" ]; then real=$real/$name; continue; fi
    [ $((links += 1)) -le ${MAX_LINKS} ] || { echo "$1 has too many symbolic links" >&2; return 1; }
    dot=$(readlink -n "$real/$name" && echo .) || return
    rest=\${dot%.}/$rest
    case $rest in /*) real= ;; esac
  done
  printf %s "\${real:-/}"
}
write_file() {
  [ -z "$3" ] || umask "$3"
  mkdir -p "\${1%/*}/" && printf %s "$2" | base64 -d > "$1" && { [ -z "$4" ] || chmod +x "$1"; }
}
make_folder() { [ -z "$2" ] || umask "$2"; mkdir -p "$1"; }
`;

/**
 * A process is ours if it has the mark, was ours at the last look, or has one of ours as its parent or session leader.
 * So is one in the session of a keeper, which is there so that no stranger can get that session's number.
 */
const PROCESSES = `
members() {
  {
    grep -lsF -e "$1" /proc/[0-9]*/environ; echo keepers
    grep -lsF -e "$mark${KEEPER}" /proc/[0-9]*/environ; grep -sa '' /proc/[0-9]*/stat
  } | awk -v known=" $2" -v all="$3" '
    $0 == "keepers" { keepers = 1; next }
    { split($0, path, "/"); pid = path[3] }
    path[4] == "environ" { if (!keepers) ours[pid]; else if (pid in ours) keeper[pid]; next }
    { sub(/.*\\) /, "") }
    $1 != "Z" || $18 > 1 { parent[pid] = $2; session[pid] = $4; start[pid] = $20; if (index(known, " " pid ":" $20 ":")) ours[pid] }
    END {
      for (pid in keeper) if (pid in session) ours[session[pid]]
      do {
        more = 0
        for (pid in parent) if (!(pid in ours) && (parent[pid] in ours || session[pid] in ours)) more = ours[pid] = 1
      } while (more)
      for (pid in ours) if (pid in parent && (all || !(pid in keeper))) printf "%s:%s:%s:%s ", pid, start[pid], parent[pid], session[pid]
    }'
}
signal() { for member in $found; do kill "-$1" "\${member%%:*}" 2> /dev/null; done; }
await_none() {
  ticks=$2
  while found=$(members "$1" "$found") && [ -n "$found" ] && [ $((ticks -= 1)) -ge 0 ]; do sleep 0.1; done
}
finish() {
  found=
  await_none "$1" "$2"
  signal "\${4:-TERM}"
  [ -z "$found" ] || await_none "$1" "$3"
  for name in STOP STOP KILL KILL; do
    [ -n "$found" ] || break
    signal $name
    found=$(members "$1" "$found")
  done
  [ -z "$found" ] || await_none "$1" 10
  found=$(members "$1" '' all)
  signal KILL
}
`;

/**
 * The end of stdin shows a connection that was closed, and only the host's silence one that was cut. Files go first, as the
 * shell may be killed before it is done, and again last, as an agent may write them until it has ended.
 */
const LIFE = `
clean_up() {
  if [ -e "$temp/${ABRUPT}" ]; then gently='0 STOP'; else gently='10 TERM'; fi
  undo="$(cat "$temp/undo" "$temp/roll-back" 2> /dev/null)
    rm -rf \\"\\$temp\\""
  eval "$undo"
  [ "$lost_after" -eq 0 ] || { finish "$mark=" 0 $gently; eval "$undo"; }
}
watch_host() {
  quiet=0
  while read -r _ _ _ parent _ < /proc/self/stat && [ "$parent" = $$ ]; do
    if [ $quiet -ge "$lost_after" ]; then kill -KILL $$; break; fi
    env "$mark=0." sleep 1
    if [ -e "$temp/busy" ] || rm "$temp/heard"; then quiet=0; else quiet=$((quiet + 1)); fi
  done
  clean_up
}
open_shell() {
  [ -r /proc/self/stat ] || { echo 'It has no /proc, so it is not Linux.' >&2; exit 1; }
  for tool in awk base64 cat env grep head id mktemp readlink sleep tail tr wc; do
    command -v $tool > /dev/null || { echo "It has no $tool." >&2; exit 1; }
  done
  lost_after=$1 watcher=
  root=\${TMPDIR:-/tmp}/reins-$(id -u)
  mkdir -m 700 "$root" 2> /dev/null
  [ -d "$root" ] && [ -O "$root" ] && [ ! -L "$root" ] || { echo "$root is not a folder of your own. Check TMPDIR." >&2; exit 1; }
  temp=$(mktemp -d "$root/XXXXXXXX") && temp=$(real_path "$temp") && : > "$temp/open" || exit
  trap '' HUP INT TERM PIPE
  if [ "$lost_after" -gt 0 ]; then watch_host < /dev/null > /dev/null 2>&1 & watcher=$!; fi
  trap '[ -z "$watcher" ] || kill -KILL $watcher; clean_up' EXIT
}
describe() { printf '%s\\0' "$temp"; cat /proc/$$/environ; }
serve() {
  id=$1; shift
  : > "$temp/busy"
  ("$@") < /dev/null > "$temp/out" 2> "$temp/err"
  printf '\\n%s %s %s ' "$mark" "$id" $?
  { base64 < "$temp/out"; printf ' '; base64 < "$temp/err"; } | tr -d '\\n'
  echo
  : > "$temp/heard"
  rm -f "$temp/busy" "$temp/out" "$temp/err"
}
`;

/** Defines every operation. */
export const CONTROL_SCRIPT = FILES + PROCESSES + LIFE;
