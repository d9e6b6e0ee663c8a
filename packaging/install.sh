#!/bin/sh
# Installs ttypool @VERSION@ for one user, with its man pages and completions.
# All of it is in a function, so a download that is cut short runs nothing.
set -eu

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null 2>&1
}

main() {
    from=${TTYPOOL_DOWNLOAD_URL:-@URL@}
    prefix=$HOME/.local
    usage='the options are --from URL, where the tarballs are, and --prefix DIR'
    while [ $# -gt 0 ]; do
        case $1:${2:+given} in
            --from:given) from=$2 ;;
            --prefix:given) prefix=$2 ;;
            *) fail "$1 is no option, or lacks its value" "$usage" ;;
        esac
        shift 2
    done
    [ -n "$from" ] || fail 'nothing says where to download it from' "$usage"

    from_source='build it with Rust, as docs/install.md says'
    case $(uname -sm) in
        'Linux x86_64') target=x86_64-unknown-linux-gnu ;;
        'Linux aarch64') target=aarch64-unknown-linux-gnu ;;
        'Darwin x86_64') target=x86_64-apple-darwin ;;
        'Darwin arm64') target=aarch64-apple-darwin ;;
        *) target=none ;;
    esac
    checksums='@CHECKSUMS@'
    wanted=
    for pair in $checksums; do
        [ "${pair%=*}" != "$target" ] || wanted=${pair#*=}
    done
    [ -n "$wanted" ] || fail "there is no ttypool for $(uname -sm)" "$from_source"

    # It is unpacked beside its place, so that a rename can put it there and /tmp may be noexec.
    mkdir -p "$prefix/bin" || fail "cannot make $prefix/bin" 'name another place with --prefix'
    work=$(mktemp -d "$prefix/bin/.ttypool-install.XXXXXX") || fail "cannot write to $prefix/bin" 'name another place with --prefix'
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    name=ttypool-@VERSION@-$target
    url=${from%/}/$name.tar.gz
    if has curl; then
        curl -fsSL -o "$work/tarball" "$url"
    elif has wget; then
        wget -q -O "$work/tarball" "$url"
    else
        fail 'there is neither curl nor wget' 'install one of them'
    fi || fail "cannot download $url" 'check the address, the network, and that the disk has room'

    has sha256sum || has shasum || fail 'there is neither sha256sum nor shasum' 'install one of them'
    found=$({ sha256sum || shasum -a 256; } <"$work/tarball" 2>/dev/null)
    [ "${found%% *}" = "$wanted" ] || fail "$url has the wrong checksum" 'nothing was installed; try again'
    tar -xzof "$work/tarball" -C "$work" || fail 'cannot unpack it' 'see that the disk has room'
    "$work/$name/bin/ttypool" --version >/dev/null ||
        fail 'it does not run here' "it needs glibc 2.17, and a disk without noexec; or $from_source"

    cp -R "$work/$name/share" "$prefix/" || fail "cannot write to $prefix/share" 'check its permissions'
    [ -e "$prefix/bin/ttypool" ] && is_upgrade=yes || is_upgrade=
    mv -f "$work/$name/bin/ttypool" "$prefix/bin/ttypool"
    echo "ttypool @VERSION@ is at $prefix/bin/ttypool"
    [ -z "$is_upgrade" ] || echo "Run 'ttypool daemon restart'. Your terminals keep running."
    case :$PATH: in
        *":$prefix/bin:"*) ;;
        *) echo "Add $prefix/bin to your PATH." ;;
    esac
}

main "$@"
