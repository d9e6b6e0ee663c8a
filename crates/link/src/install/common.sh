# shellcheck shell=sh
# A login may print anything, so each answer starts a line with a mark.
say() {
    printf '\nTTYPOOL-INSTALL %s %s\n' "$1" "$2"
}

checksum() {
    { sha256sum || shasum -a 256; } <"$1" 2>/dev/null | cut -d ' ' -f 1
}
