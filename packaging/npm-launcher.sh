#!/bin/sh
# Becomes the binary of this machine's package. Node would stay as its parent, and takes ten times
# as long to start as most commands take to run.
own=$(readlink -f "$0")
package=${own%/bin/ttypool}
case $(uname -sm) in
    'Linux x86_64') name=ttypool-linux-x64 ;;
    'Linux aarch64') name=ttypool-linux-arm64 ;;
    'Darwin x86_64') name=ttypool-darwin-x64 ;;
    'Darwin arm64') name=ttypool-darwin-arm64 ;;
    *) name=none ;;
esac
for modules in "$package/node_modules" "${package%/*}"; do
    [ -x "$modules/$name/bin/ttypool" ] && exec "$modules/$name/bin/ttypool" "$@"
done
echo "error: no package of ttypool for $(uname -sm) is installed" >&2
echo "hint: install it without --omit=optional; on Linux it needs glibc" >&2
exit 1
