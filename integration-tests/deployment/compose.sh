#!/usr/bin/env bash
# Starts deploy/compose with the images of images.sh, and passes a message through two replicas of the store.
set -euo pipefail
cd "$(dirname "$0")/../../deploy/compose"

export COMPOSE_PROJECT_NAME=heptad-test-$$
export HEPTAD_IMAGE=heptad-test/heptad POSTGRES_IMAGE=heptad-test/postgres NATS_IMAGE=heptad-test/base
export MLLP_ADDRESS=127.0.0.1:0 CONSOLE_ADDRESS=127.0.0.1:0 OTLP_ENDPOINT=
HEPTAD_SECRET=$(openssl rand -hex 32) SERVER_PASSWORD=h$(openssl rand -hex 24)
export HEPTAD_SECRET SERVER_PASSWORD

compose=(docker compose)
docker compose version >/dev/null 2>&1 || compose=(docker-compose)
inside() { "${compose[@]}" exec -T router "$@"; }
eventually() {
    for _ in {1..90}; do
        if "$@" >/dev/null 2>&1; then return; fi
        sleep 1
    done
    "${compose[@]}" logs --tail 10
    "$@"
}

trap '"${compose[@]}" down --volumes --timeout 2' EXIT
"${compose[@]}" --profile monitoring config --quiet
"${compose[@]}" up --detach --no-build --scale store=2
eventually inside heptad status
[[ $(inside id -u) == 65532 ]]

inside heptad init /tmp/sample >/dev/null
inside sh -c 'find /tmp/sample -name "adt.hl7" -exec heptad send --source adt {} +'
eventually inside grep -rq ADT /hl7/out
inside heptad sql 'SELECT MsgType FROM HL7_HL7Data' | grep ADT
echo "The compose file works."
