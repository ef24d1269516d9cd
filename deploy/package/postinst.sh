#!/bin/sh
# Makes the account and a first site. It starts nothing that was not running.
set -eu
[ "$1" = configure ] || exit 0

getent passwd heptad >/dev/null || useradd --system --user-group --home-dir /var/lib/heptad --shell /usr/sbin/nologin heptad
install -d -o heptad -g heptad -m 750 /var/lib/heptad
[ -e /var/lib/heptad/heptad.yaml ] || runuser -u heptad -- heptad init /var/lib/heptad >/dev/null

if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl try-restart heptad
fi
