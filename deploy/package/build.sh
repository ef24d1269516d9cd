#!/usr/bin/env bash
# Packs a built program as an archive and as a Debian package:  build.sh PROGRAM FOLDER
set -euo pipefail
program=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
cd "$(dirname "$0")"

version=$("$program" --version | cut -d ' ' -f 2)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

name=heptad-$version-$(uname -m)-linux
install -D --strip "$program" "$work/$name/heptad"
cp -r heptad.service ../../{README.md,LICENSE,docs} "$work/$name"
tar --owner=0 --group=0 -C "$work" -czf "$out/$name.tar.gz" "$name"

root=$work/package
install -D "$work/$name/heptad" "$root/usr/bin/heptad"
install -D -m 644 heptad.service "$root/lib/systemd/system/heptad.service"
install -D -m 644 ../../LICENSE "$root/usr/share/doc/heptad/copyright"
cp -r ../../docs "$root/usr/share/doc/heptad/manual"
install -D postinst.sh "$root/DEBIAN/postinst"
install -D prerm.sh "$root/DEBIAN/prerm"
cat >"$root/DEBIAN/control" <<CONTROL
Package: heptad
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The Heptad project
Section: net
Priority: optional
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)), passwd, util-linux
Recommends: ca-certificates, postgresql (>= 14), nats-server (>= 2.10)
Description: HL7 v2 integration engine
 Takes messages from folders and sockets, loads them into Postgres, and routes,
 transforms and delivers them.
CONTROL
dpkg-deb --root-owner-group -Zgzip -z "${COMPRESSION:-9}" --build "$root" "$out"
