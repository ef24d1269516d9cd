#!/bin/sh
# The account and /var/lib/heptad stay, even after a purge: they hold patients' messages.
set -eu
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl disable --now heptad
fi
