#!/usr/bin/env bash
# Install or upgrade the node on 64-bit Raspberry Pi OS:
#
#     sudo firmware_config/install.sh
#
# Running it again keeps the config and the node's state. With DESTDIR set, everything goes under that
# folder, the account too, and the running system is left alone.
set -euo pipefail
umask 022

fail() {
    echo "error: $1" >&2
    exit 1
}

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}

# Not uname: a Pi 4 or 5 runs a 64-bit kernel under a 32-bit system too.
[ "$(getconf LONG_BIT)" = 64 ] || fail "this system is 32-bit; gaitnode needs the 64-bit Raspberry Pi OS"
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "gaitnode needs Python 3.11 or later, as in Raspberry Pi OS Bookworm or Trixie"
[ "$(id -u)" = 0 ] || fail "run this with sudo"

if ! python3 -c 'import ensurepip' 2>/dev/null; then
    apt-get update -q
    apt-get install -q -y python3-venv
fi
python3 -m venv "$root/opt/gaitnode"
"$root/opt/gaitnode/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir --only-binary :all: "$here/.."

install -d "$root/etc"
systemd-sysusers --root "$root/" --inline 'u gaitnode - "gaitnode service" /var/lib/gaitnode' 'm gaitnode video'
group=$(awk -F: '$1 == "gaitnode" { print $3 }' "$root/etc/group")

# The config holds passwords and keys. Files put in this folder inherit its group, so only root and the node read them.
install -d -m 2750 -g "$group" "$root/etc/gaitnode"
[ -e "$root/etc/gaitnode/node.toml" ] || install -m 640 "$here/node.toml" "$root/etc/gaitnode"
install -D -m 755 -t "$root/usr/local/sbin" "$here/gaitnode-check"
install -D -m 644 -t "$root/etc/systemd/system" "$here/gaitnode.service"

systemctl --root "$root/" --quiet enable gaitnode.service
if [ -z "$root" ]; then
    systemctl daemon-reload
    systemctl try-restart gaitnode.service # a new node stays stopped, which leaves its camera free for the check
fi

cat <<'END'
gaitnode is installed, and starts at boot. On a new node:
    sudo nano /etc/gaitnode/node.toml
    sudo gaitnode-check
    sudo systemctl start gaitnode
END
