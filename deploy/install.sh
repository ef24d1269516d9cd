#!/usr/bin/env bash
# Gets what Heptad needs beside Rust: a C compiler, Postgres and NATS. What is already there is left alone.
#
#   deploy/install.sh              for building and running
#   deploy/install.sh --browser    also Chromium and its driver, which test the console
#   deploy/install.sh --python     also the Python that checks FHIR and builds the manual
#   deploy/install.sh --linters    also what `make lint` uses
#   deploy/install.sh --monitoring also Prometheus and PgBouncer, which tests run the engine beside
#   deploy/install.sh --partners   also the SFTP, MariaDB and mail servers that the connectors are tested against
#   deploy/install.sh --chaos      also what `make chaos` uses
set -euo pipefail

readonly OLDEST_POSTGRES=14
readonly OLDEST_NATS=2.10
# `heptad up` looks here as well as on PATH.
readonly UNPACKED=/usr/local/lib/heptad
# Only from this version does a cluster survive a full disk. It is kept apart, for `make chaos`.
readonly OLDEST_CLUSTER_NATS=2.14
readonly UNPACKED_FOR_CLUSTER=$UNPACKED/cluster

# Whether one of the programs "$2"... reports version "$1" or later.
any_at_least() {
    local oldest=$1 program version
    shift
    for program; do
        version=$("$program" --version 2>/dev/null | grep -Eo '[0-9]+\.[0-9]+' | head -n 1) || continue
        if printf '%s\n' "$oldest" "$version" | sort --check=quiet --version-sort; then return 0; fi
    done
    return 1
}

has_postgres() {
    any_at_least "$OLDEST_POSTGRES" postgres /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres
}

has_nats() {
    any_at_least "$OLDEST_NATS" nats-server "$UNPACKED/nats-server" /usr/sbin/nats-server
}

has_cluster_nats() {
    any_at_least "$OLDEST_CLUSTER_NATS" nats-server "$UNPACKED_FOR_CLUSTER/nats-server"
}

give_up() {
    cat >&2 <<ADVICE
$1
Please install the following, put it on PATH, and try again. Still missing: ${missing[*]}.
  a C compiler, and procps for the tests
  postgresql $OLDEST_POSTGRES or later (initdb, postgres and psql)   https://www.postgresql.org/download/
  nats-server $OLDEST_NATS or later, or $OLDEST_CLUSTER_NATS for a cluster     https://nats.io/download/
ADVICE
    exit 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Downloads nats-server "$1" or later from a later release of this distribution, through a source list of
# its own, so that the system's package sources stay as they are.
download_from_later_release() {
    local origin suite keyring mirror
    case " ${ID:-} ${ID_LIKE:-} " in
    *" ubuntu "*) origin=Ubuntu suite="noble universe" keyring=ubuntu-archive-keyring ;;
    *) origin=Debian suite="trixie main" keyring=debian-archive-keyring ;;
    esac
    if [[ $1 == "$OLDEST_CLUSTER_NATS" ]]; then
        [[ $origin == Debian ]] || give_up "Ubuntu has no nats-server for a cluster."
        suite="testing main"
    fi
    # shellcheck disable=SC2016 # apt expands the format
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Label: $origin" | sed -n 1p)
    [[ $mirror ]] || give_up "apt has no $origin mirror to take nats-server from."

    mkdir -p lists/partial cache
    echo "deb [signed-by=/usr/share/keyrings/$keyring.gpg] $mirror $suite" >sources.list
    local options=(
        -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o Acquire::Languages=none
    )
    apt-get -qq "${options[@]}" update
    apt-get -qq "${options[@]}" download nats-server
}

# The package is unpacked rather than installed: installing it would start a server that nobody asked for.
unpack() (
    package=$1 folder=$2 oldest_nats=$3
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    # apt downloads as a user of its own.
    if ((EUID == 0)); then chown _apt .; fi

    candidate=$(LC_ALL=C apt-cache policy "$package" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p')
    if [[ $package == nats-server ]] && dpkg --compare-versions "${candidate:-0}" lt "$oldest_nats"; then
        download_from_later_release "$oldest_nats"
    else
        apt-get -qq download "$package"
    fi
    libraries=$(dpkg-deb --field "$package"_*.deb Depends | tr , '\n' | grep '^ *lib' | paste -sd , || true)
    if [[ $package == pgbouncer || $package == openssh-server ]]; then
        as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq satisfy --no-install-recommends "$libraries"
    fi
    dpkg -x "$package"_*.deb package
    # From version 9.8, sshd runs helpers of its own.
    if compgen -G 'package/usr/lib/openssh/sshd-*' >/dev/null; then
        as_root install -D --target-directory "$folder" package/usr/lib/openssh/sshd-*
    fi
    as_root install -D --target-directory "$folder" package/usr/*bin/*
)

missing=()
command -v cc >/dev/null || missing+=(build-essential)
command -v pgrep >/dev/null || missing+=(procps)
has_postgres || missing+=(postgresql)
if [[ ${1:-} == --browser ]]; then
    command -v chromedriver >/dev/null || missing+=(chromium chromium-driver)
fi
if [[ ${1:-} == --linters ]]; then
    command -v shellcheck >/dev/null || missing+=(shellcheck)
fi
if [[ ${1:-} == --linters || ${1:-} == --python ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
fi
if [[ ${1:-} == --chaos ]]; then
    command -v python3 >/dev/null || missing+=(python3)
    command -v ip >/dev/null || missing+=(iproute2)
fi
if [[ ${1:-} == --partners ]]; then
    command -v ssh-keygen >/dev/null || missing+=(openssh-client)
    command -v mariadb-install-db >/dev/null || missing+=(mariadb-server-core mariadb-client-core)
    /usr/bin/python3 -c 'import aiosmtpd' 2>/dev/null || missing+=(python3-aiosmtpd)
fi
packages=("${missing[@]+"${missing[@]}"}")
unpacked=()
has_nats || unpacked+=(nats-server)
if [[ ${1:-} == --monitoring ]]; then
    for program in prometheus promtool pgbouncer; do
        PATH=$PATH:$UNPACKED command -v "$program" >/dev/null || unpacked+=("$program")
    done
fi
if [[ ${1:-} == --partners ]]; then
    PATH=$PATH:$UNPACKED:/usr/sbin command -v sshd >/dev/null || unpacked+=(openssh-server)
fi
missing+=("${unpacked[@]+"${unpacked[@]}"}")
if [[ ${1:-} == --chaos ]]; then
    has_cluster_nats || missing+=("nats-server $OLDEST_CLUSTER_NATS")
fi
((${#missing[@]} > 0)) || exit 0

command -v apt-get >/dev/null || give_up "This script installs packages only on Debian and Ubuntu."
((EUID == 0)) || command -v sudo >/dev/null || give_up "Installing packages takes root or sudo."
# shellcheck source=/dev/null
source /etc/os-release

echo "Installing ${missing[*]}"
# One unreachable third-party source must not stop the others from being used.
as_root apt-get -qq update || true
if ((${#packages[@]} > 0)); then
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${packages[@]}"
fi
for package in "${unpacked[@]+"${unpacked[@]}"}"; do
    # Older releases have promtool in the package of Prometheus.
    PATH=$PATH:$UNPACKED command -v promtool >/dev/null && [[ $package == promtool ]] && continue
    unpack "$package" "$UNPACKED" "$OLDEST_NATS"
done
if [[ ${1:-} == --chaos ]] && ! has_cluster_nats; then
    unpack nats-server "$UNPACKED_FOR_CLUSTER" "$OLDEST_CLUSTER_NATS"
    has_cluster_nats || give_up "The nats-server that was downloaded for a cluster will not do."
fi

has_postgres || give_up "This release's Postgres is older than $OLDEST_POSTGRES."
has_nats || give_up "The nats-server that was downloaded does not run on this system."
