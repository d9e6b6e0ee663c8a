# shellcheck shell=sh
# Takes a binary of `size` bytes from standard input. Only if it has the checksum `wanted` and runs
# does it get the name `path`, so whatever is there works until then.
directory=$(dirname "${path:?}")
new=$directory/.ttypool-new.$$
fail() {
    say failure "$1"
    exit 1
}
trap 'rm -f "$new"' EXIT
trap 'exit 1' HUP INT PIPE TERM
# A copy that was killed has left its part behind.
for old in "$directory"/.ttypool-new.*; do
    kill -0 "${old##*.}" 2>/dev/null || rm -f "$old"
done
{ mkdir -p "$directory" && cat >"$new"; } || fail unwritable
[ "$(wc -c <"$new")" -eq "${size:?}" ] || fail cut
case $(checksum "$new") in
    "${wanted:?}") ;;
    '') fail unchecked ;;
    *) fail damaged ;;
esac
chmod 755 "$new"
[ -x "$new" ] || fail noexec
"$new" --version >&2 || fail unrunnable
sync "$new" 2>/dev/null
mv -f "$new" "$path" || fail unwritable
# The link starts the new daemon. Terminals go on.
"$path" daemon stop >&2
say installed yes
