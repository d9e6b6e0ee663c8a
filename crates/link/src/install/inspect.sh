# shellcheck shell=sh
# Says what kind of machine this is, and which ttypool a link would start. `program` is its name.
PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin"
say system "$(uname -s) $(uname -m)"
say home "$HOME"
found=$(command -v "${program:?}") || exit 0
say path "$found"
say version "$("$found" --version 2>/dev/null)"
say checksum "$(checksum "$found")"
if [ -f "$found" ] && [ ! -L "$found" ] && [ -w "$(dirname "$found")" ]; then
    case $found in
        /usr/bin/* | /bin/*) ;;
        *) say replaceable yes ;;
    esac
fi
