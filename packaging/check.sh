#!/bin/sh
# Installs each package of `cargo xtask dist` in a new home with no Rust, upgrades it under a running
# terminal, and runs the README's example. It needs uv, pipx, npm, python3 and curl.
# A second directory has the packages to upgrade from. Without it, the same are installed twice.
# The Debian package is tried only for root, since it goes into /usr.
set -eu
dist=$(cd "${1:?give the directory of the packages}" && pwd)
earlier=$(cd "${2:-$1}" && pwd)
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$scratch"' EXIT
(cd "$dist" && shasum -a 256 -c SHA256SUMS >/dev/null)

mkdir "$scratch/tools"
for tool in uv pipx npm node; do
    ln -s "$(command -v "$tool")" "$scratch/tools/"
done
ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$scratch/tools/python3"
mkdir "$scratch/served"
ln -s "$earlier" "$scratch/served/earlier"
ln -s "$dist" "$scratch/served/new"
python3 -u -m http.server --bind 127.0.0.1 --directory "$scratch/served" 0 >"$scratch/log" 2>&1 &
server=$!
until url=$(grep -o 'http://127.0.0.1:[0-9]*' "$scratch/log"); do sleep 0.1; done

# The arguments are a name, and a line that installs the package, or installs it again.
check() {
    mkdir "$scratch/$1"
    env -i HOME="$scratch/$1" PATH="$scratch/$1/.local/bin:$scratch/tools:/usr/bin:/bin:/usr/sbin:/sbin" \
        SERVED="$scratch/served" SERVER="$url" INSTALL="$2" sh -eu <<'END'
cd
trap 'ttypool daemon stop --kill-terminals >/dev/null' EXIT
install_from() {
    DIST=$SERVED/$1 URL=$SERVER/$1
    eval "$INSTALL" </dev/null >log 2>&1 || { cat log; exit 1; }
}
install_from earlier
ttypool new --name shell -- sh >/dev/null
ttypool session send shell 'kept=yes' --wait >/dev/null
install_from new
ttypool terminal run -- sh -c '"$TTYPOOL_CLI_BIN" --version' | grep -q ttypool
ttypool daemon restart >/dev/null
ttypool session send shell 'echo $kept $("$TTYPOOL_CLI_BIN" --version)' --wait | grep -q 'yes ttypool'
ttypool terminal capture shell | grep -q 'kept=yes'

ttypool new --name tests --tag kind=task -- sh -c 'sleep 1; echo test FAILED; exit 101' >/dev/null
ttypool daemon restart >/dev/null
ttypool terminal wait tests --exit-status >/dev/null || [ $? = 101 ]
ttypool history search 'FAILED|panicked' --failed -A 2 | grep -q 'test FAILED'
ttypool inbox | grep -q local:tests
END
    echo "$1: passed"
}

# These lines are read in the new home.
# shellcheck disable=SC2016
{
    check script 'curl -fsS "$URL/install.sh" | sh -s -- --from "$URL"'
    check uv 'uv tool install --reinstall --no-index --find-links "$DIST" ttypool'
    check pipx 'pipx uninstall ttypool || true; pipx install --pip-args="--no-index --find-links=$DIST" "$(ls "$DIST"/*"$(uname -m)"*.whl | grep -i "$(uname -s | sed s/Darwin/macosx/)")"'
    check npm 'npm uninstall -g --prefix ~/.local ttypool "ttypool-$(node -p "process.platform + \"-\" + process.arch")"
        npm install -g --prefix ~/.local --offline "$DIST"/ttypool-[0-9]*.tgz "$DIST/ttypool-$(node -p "process.platform + \"-\" + process.arch")"-*.tgz'
    if [ "$(id -u)" = 0 ] && command -v dpkg >/dev/null; then
        check deb 'dpkg -i "$DIST"/*_"$(dpkg --print-architecture)".deb'
        dpkg --purge ttypool >/dev/null
    fi
}
