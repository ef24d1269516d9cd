#!/usr/bin/env bash
# Makes the images for the deployment tests without a registry, all named heptad-test/NAME. It needs root.
#
#   images.sh PROGRAM
#
# The base comes from debootstrap, and stands in for the images of Postgres and NATS too. Heptad's image is
# made by deploy/Dockerfile, with a builder whose `cargo` hands over PROGRAM in place of a release build.
set -euo pipefail
program=$(realpath "$1")
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

if ! docker image inspect heptad-test/base >/dev/null 2>&1; then
    # shellcheck source=/dev/null
    source /etc/os-release
    # shellcheck disable=SC2016 # apt expands the format
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $VERSION_CODENAME" | sed -n 1p)
    unshare --mount debootstrap --variant=minbase --include=ca-certificates "$VERSION_CODENAME" "$work/root" "$mirror" >/dev/null
    # This machine's own servers, with the libraries that they load.
    postgres=$(find /usr/lib/postgresql -path '*/bin/postgres' | sort -V | tail -n 1)
    ldd "$postgres" "${postgres%/*}/initdb" | grep -o '=> /[^ ]*' | cut -c 4- | sort -u |
        xargs cp --dereference --no-clobber --target-directory "$work/root/usr/lib/$(uname -m)-linux-gnu" || true
    cp -a --parents /usr/lib/postgresql /usr/share/postgresql /usr/share/zoneinfo "$work/root"
    cp "$(PATH=$PATH:/usr/local/lib/heptad command -v nats-server)" "$work/root/usr/local/bin"
    chroot "$work/root" useradd --uid 999 postgres
    tar -C "$work/root" -c . |
        docker import --change "ENV PATH=/usr/local/bin:/usr/bin:/usr/sbin:${postgres%/*}" - heptad-test/base
fi

build() {
    DOCKER_BUILDKIT=0 docker build --quiet --force-rm --network none --tag "heptad-test/$1" "${@:2}"
}

mkdir "$work/context"
cp "$program" "$work/context/heptad"
printf '#!/bin/sh\ninstall -D /heptad target/release/heptad\n' >"$work/context/cargo"
# What the Postgres image does with its variables, in short.
cat >"$work/context/start-postgres" <<'END'
#!/bin/sh -e
printenv POSTGRES_PASSWORD >/tmp/password
initdb -D /tmp/data -U "$POSTGRES_USER" --pwfile /tmp/password -A scram-sha-256 -E UTF8 --locale C
echo 'host all all all scram-sha-256' >>/tmp/data/pg_hba.conf
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single -D /tmp/data postgres
exec postgres -D /tmp/data -h '*' -k /tmp
END
chmod 755 "$work/context"/*

derive() {
    printf '%s\n' 'FROM heptad-test/base' "${@:2}" >"$work/context/Dockerfile"
    build "$1" "$work/context"
}
derive builder 'COPY heptad /' 'COPY cargo /usr/local/bin/'
derive postgres 'COPY start-postgres /' 'USER 999' 'CMD ["/start-postgres"]'
derive pause 'USER 65535' 'CMD ["sleep", "infinity"]'
build heptad --file deploy/Dockerfile \
    --build-arg BUILD_IMAGE=heptad-test/builder --build-arg RUNTIME_IMAGE=heptad-test/base .
