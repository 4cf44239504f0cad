// The parts of the scripts that record and set modes, of which git keeps only the executable bit. `$STORE/modes` has a line with
// the workspace's usual modes, and then one for each path that has another. `$STORE/watched` lists the paths whose modes may
// change without git noticing: every folder, and each file that changed in the second in which git last looked.

/** Converts between a name, git's quoting of it, and a word for `xargs`. */
const NAMES = String.raw`
BEGIN {
  for (code = 1; code < 256; code++) if (code < 32 || code > 126) escaped[sprintf("%c", code)] = sprintf("\\%03o", code)
  for (code = 7; code < 14; code++) escaped[sprintf("%c", code)] = "\\" substr("abtnvfr", code - 6, 1)
  escaped["\""] = "\\\""; escaped["\\"] = "\\\\"
  for (byte in escaped) unescaped[escaped[byte]] = byte
}
function quoted(name,  text, at, byte) {
  if (name !~ /[^ -~]|["\\]/) return name
  for (at = 1; (byte = substr(name, at, 1)) != ""; at++) text = text (byte in escaped ? escaped[byte] : byte)
  return "\"" text "\""
}
function unquoted(text,  name) {
  if (text !~ /^"/) return text
  for (text = substr(text, 2, length(text) - 2); match(text, /\\([0-7][0-7][0-7]|.)/); text = substr(text, RSTART + RLENGTH))
    name = name substr(text, 1, RSTART - 1) unescaped[substr(text, RSTART, RLENGTH)]
  return name text
}
function word(name) { gsub("[^A-Za-z0-9_./-]", "\\\\&", name); return "./" name }`;

/** Prints each path, and the folders of the workspace that it lies in. */
const WITH_FOLDERS = String.raw`${NAMES}
BEGIN { outside = length(ENVIRON["prefix"]) }
{
  for (name = unquoted($0); length(name) > outside && !seen[name]++; name = match(name, /.*\//) ? substr(name, 1, RLENGTH - 1) : "")
    print word(name)
}`;

/** Takes the output of `stat`, and writes the next `modes` and `watched`. No path has `//`, so a line without it goes on with a name. */
const MERGE = String.raw`${NAMES}
function take(  kind) {
  if (mode !~ /^[48]...$/) return
  name = quoted(name)
  kind = mode ~ /^4/ ? 3 : mode ~ /[4-7c-f].$/ ? 2 : 1
  if (kind == 3 || changed >= now - 1) print name > (store "/next/watched")
  if (isFirst && ++count[mode] > count[usual[kind]]) usual[kind] = mode
  if (isFirst || mode != usual[kind]) found[++total] = mode "\t" name
}
BEGIN {
  store = ENVIRON["STORE"]; modes = store "/next/modes"
  printf "" > (store "/next/watched")
  isFirst = (getline line < (store "/modes")) <= 0
  split(isFirst ? "81a4 81ed 41ed" : line, usual, " ")
  for (kind in usual) usual[kind] = usual[kind] ""
}
!/^\/\// { name = name "\n" $0; next }
{ take(); mode = substr($1, 3); changed = $2 + 0; name = substr($0, length($1 $2) + 5) }
END {
  take()
  print usual[1], usual[2], usual[3] > modes
  while ((getline line < (store "/modes")) > 0) {
    if (!hasRead++) while ((getline name < (store "/watched")) > 0) looked[name]
    if (!(substr(line, 6) in looked)) print line > modes
  }
  for (at = 1; at <= total; at++) {
    mode = substr(found[at], 1, 4)
    if (mode != usual[1] && mode != usual[2] && mode != usual[3]) print found[at] > modes
  }
}`;

/** Brings `modes` up to date. The first form of `stat` is that of GNU and BusyBox, the second that of BSD. */
export const RECORD_MODES = `
cd "$top"; export LC_ALL=C prefix
[ -d "$STORE/next" ] || mkdir "$STORE/next"
: >> "$STORE/watched" > "$TEMP/now"
set -- -c '//%f %Z %n'
now=$(stat -c %Z "$TEMP/now" 2> /dev/null) || { now=$(stat -f %c "$TEMP/now"); set -- -f '//%Xp %c %N'; }
awk '${WITH_FOLDERS}' "$STORE/watched" | xargs stat "$@" 2> /dev/null | awk -v now="$now" '${MERGE}'
mv "$STORE/next/modes" "$STORE/next/watched" "$STORE"
`;

/** Gives each path in `$TEMP/modes` the mode that stands before it. Without the further zero, a folder would keep its setgid bit. */
export const SET_MODES = `
cd "$top"; export LC_ALL=C
for mode in $(cut -f 1 "$TEMP/modes" | sort -u); do
  awk -v mode="$mode" '${NAMES}
    $1 == mode { print word(unquoted(substr($0, 6))) }' "$TEMP/modes" |
    xargs sh -c 'find "$@" -prune ! -type l ! -perm "$0" -exec chmod "0$0" {} +' "$mode"
done
`;
