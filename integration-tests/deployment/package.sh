#!/usr/bin/env bash
# Installs the Debian package of a built program, and runs a feed as its account:  package.sh PROGRAM
# It needs root, and installs into overlays in namespaces of its own, so the machine stays as it is.
set -euo pipefail

if [[ ${2:-} != inside ]]; then
    sudo=()
    ((EUID == 0)) || sudo=(sudo)
    exec "${sudo[@]}" unshare --mount --net --pid --fork --mount-proc --kill-child "$0" "$(realpath "$1")" inside
fi

ip link set lo up
work=/run/heptad-package
mount -t tmpfs tmpfs /run
COMPRESSION=1 "$(dirname "$0")/../../deploy/package/build.sh" "$1" "$work"
for folder in etc usr var; do
    mkdir -p "$work/$folder"/{upper,work}
    mount -t overlay overlay -o "lowerdir=/$folder,upperdir=$work/$folder/upper,workdir=$work/$folder/work" "/$folder"
done

tar -xzf "$work"/heptad-*.tar.gz -C "$work"
unpacked=("$work"/heptad-*-linux/heptad)
"${unpacked[0]}" --version

dpkg --install "$work"/heptad_*.deb
unit=/lib/systemd/system/heptad.service
setting() { sed -n "s/^$1=//p" "$unit"; }
read -ra start <<<"$(setting ExecStart)"
cd "$(setting WorkingDirectory)"
timeout 120 runuser -u "$(setting User)" -- "${start[@]}" --drain | tee "$work/said"
grep -q 'Drained: 2 accepted, 2 stored, 2 routed, 2 delivered' "$work/said"
[[ -z $(find . ! -user heptad) ]]

dpkg --purge heptad
[[ ! -e /usr/bin/heptad && -e heptad.yaml ]]
echo "The package works."
