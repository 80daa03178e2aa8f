#!/bin/bash
# As root, with debootstrap: runs both commands of the README in a new, minimal Debian 12.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase bookworm "$root" >/dev/null
git clone -q . "$root/clattn"
# Names resolve, and local certificate authorities are trusted, as on this machine.
cp /etc/hosts "$root/etc"
mkdir -p "$root/usr/local/share"
cp -r /usr/local/share/ca-certificates "$root/usr/local/share" 2>/dev/null || true

# The mounts end with the namespace. PoCL reads /proc and /sys to learn the processor.
inside() {
    unshare --mount sh -c 'mount -t proc proc "$0/proc" && mount -t sysfs -o ro sysfs "$0/sys" &&
        exec env -i HOME=/root PATH=/usr/sbin:/usr/bin chroot "$0" "$1"' "$root" "$1"
}
transcript=$(inside /clattn/scripts/quickstart.sh)
grep 'JOHN DASHWOOD' <<<"$transcript"
inside /clattn/scripts/test.sh
