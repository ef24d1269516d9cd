#!/usr/bin/env bash
# Runs the samples of `heptad init` through an engine, from a folder and from a socket, and shows the result.
#
#   deploy/demo.sh PROGRAM FOLDER    FOLDER is made anew, and left for you to look at
set -euo pipefail

program=$(realpath "$1")
folder=$2

heptad() { "$program" "$@"; }
step() { printf '\n== %s\n' "$*"; }
listens() { (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# Repeats a command until it succeeds, for two minutes at most, and only while the engine runs.
wait_until() {
    local deadline=$((SECONDS + 120))
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)) || ! kill -0 "$engine" 2>/dev/null; then
            echo "The demo failed while it waited for: $*" >&2
            cat engine.log >&2
            exit 1
        fi
        sleep 0.2
    done
}

# Sends each message of a file in an MLLP frame, and prints the MSA segment of each answer.
send() {
    local message answer
    exec 3<>"/dev/tcp/127.0.0.1/$port"
    while IFS= read -r message; do
        printf '\x0b%s\x1c\r' "$message" >&3
        IFS= read -r -t 60 -d $'\x1c' answer <&3
        read -r -t 60 -d $'\r' _ <&3
        tr '\r' '\n' <<<"$answer" | grep '^MSA|AA'
    done < <(sed $'s/\rMSH/\r\\\nMSH/g' "$1" && echo)
    exec 3>&-
}

all_delivered() {
    [[ $(heptad sql --csv "select count(*) from heptad_journal where state = 'delivered'") == *$'\n'"$1" ]]
}

query() {
    printf '\nheptad sql "%s"\n\n' "$1"
    heptad sql "$1"
}

if [[ -e $folder && ! -e $folder/engine.log ]]; then
    echo "$folder exists and is not an earlier demo's." >&2
    exit 1
fi
rm -rf "$folder"
mkdir -p "$folder"
cd "$folder"
touch engine.log
unset HEPTAD_CONFIG

step "heptad init, in $PWD"
heptad init >/dev/null
# Away from the usual MLLP port, where a real engine may be listening.
port=12575
while listens "$port"; do ((port += 1)); done
config=$(<heptad.yaml)
echo "${config//:2575/:$port}" >heptad.yaml
heptad check

step "heptad up: five services, a private Postgres and a private NATS"
"$program" up >engine.log 2>&1 &
engine=$!
trap 'kill "$engine" 2>/dev/null && wait "$engine"' EXIT
wait_until heptad status
wait_until listens "$port"

step "Two ORU messages wait in the folder in/lab. Three ADT messages go to port $port, which answers:"
send samples/adt.hl7
wait_until all_delivered 5

step "Every field is in a table"
query "select Source, MsgControl, MsgType, MsgEvent, PID_F3_C1, PID_F5_C1, PID_F5_C3
  from HL7_HL7Data join HL7_Segment_PID_A using (MessageID) order by MsgControl"
query "select OBX_F3_C2 as test, OBX_F5_C1 as value, OBX_F6_C1 as unit, OBX_F8_C1 as flag
  from HL7_Segment_OBX_A order by test"

step "Each message was delivered; those for billing had MSH-5 set on the way"
for file in out/*/*.hl7; do
    printf '\n%s\n' "$file"
    tr '\r' '\n' <"$file" | sed 's/^/  /'
done

step "An agent keeps a record for each patient: heptad jobs run charts, then heptad records show 100001"
heptad jobs run charts
echo
heptad records show 100001

step "heptad status"
heptad status

step "Done. To go on from here: cd $PWD && $program up"
