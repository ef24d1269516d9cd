"""Strikes a loaded engine with a seeded schedule of faults, and checks that its promises held.

It needs root, and moves into network, mount and process namespaces of its own, so it touches nothing else.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import checker
from engine import Engine, usual_nats
from faults import Fault, Faults
from hosts import make_network, run, wait_for
from partners import Partners, files_in, rows_in_warehouse

INSIDE = "--inside-namespaces"
VIOLATIONS_SHOWN = 20


@dataclass
class Recovery:
    # From the fault's end until all that was offered by then had arrived.
    seconds: float
    # The longest that one of those messages took, from its sender to its receiver.
    longest_delay: float


def endure(fault: Fault, engine: Engine, partners: Partners) -> Recovery:
    before = len(partners.sent)
    fault.strike()
    ended, offered = time.time(), len(partners.sent)
    wait_for(f"the flow to recover from: {fault.name}", partial(partners.has_all, offered))
    seconds = time.time() - ended
    delays = (partners.first_arrival[s.control_id] - s.offered_at for s in partners.sent[before:offered])
    longest_delay = max(delays, default=0)
    engine.wait_until_ready()
    # A message offered now passes every replica that has just come back, and follows any repeats.
    time.sleep(1)
    wait_for(f"the flow to go on after: {fault.name}", partial(partners.has_all, len(partners.sent)))
    wait_for(f"a query to be answered after: {fault.name}", lambda: max(partners.answered, default=0) > ended)
    # So that a link's repeats count for this fault, and not for the next.
    wait_for(f"every link to catch up after: {fault.name}", partial(has_delivered, engine, ended))
    return Recovery(seconds, longest_delay)


def has_delivered(engine: Engine, until: float) -> bool:
    waiting = f"SELECT count(*) FROM heptad_journal WHERE state IN ('stored', 'queued') AND accepted_at < to_timestamp({until})"
    return engine.postgres_answers() and engine.sql(waiting) == ["0"]


def watch_status(engine: Engine, complaints: list[float]) -> None:
    while True:
        # Once the cluster is taken down, there is no answer.
        with suppress(ValueError):
            if engine.problems():
                complaints.append(time.time())
        time.sleep(2)


def gather(
    engine: Engine, partners: Partners, windows: list[checker.Window], complaints: list[float]
) -> checker.Evidence:
    loaded = "SELECT MsgControl FROM HL7_HL7Data"
    journal = "JOIN heptad_receipts ON message_id = MessageID ORDER BY stored_at, serial"
    return checker.Evidence(
        accepted=partners.sent,
        receipts=engine.sql(f"{loaded} {journal}"),
        rows={"HL7Data": engine.sql(loaded), "OBR": engine.sql("SELECT OBR_F2_C1 FROM HL7_Segment_OBR_A")},
        links={
            "emr": partners.received,
            "archive": files_in(engine.outbox.path),
            "vendor": files_in(engine.disks["sftp"].path),
            "warehouse": rows_in_warehouse(engine),
        },
        windows=windows,
        complaints=complaints,
    )


def is_drained(engine: Engine) -> bool:
    unfinished = "SELECT count(*) FROM heptad_journal WHERE state <> 'delivered' AND (state, source) <> ('parked', 'queries')"
    return engine.postgres_answers() and engine.sql(unfinished) == ["0"]


def report(evidence: checker.Evidence, recoveries: list[tuple[str, Recovery]]) -> None:
    repeats = [max(counts) for counts in zip(*(checker.repeats(evidence, link) for link in evidence.links))]
    print(f"\n{'fault':34} times  recovery: median  longest   longest delay  most repeats")
    for name in sorted({name for name, _ in recoveries}):
        mine = [recovery for fault, recovery in recoveries if fault == name]
        seconds = [recovery.seconds for recovery in mine]
        most = max(n for n, window in zip(repeats, evidence.windows) if window.fault == name)
        print(
            f"{name:34} {len(mine):5} {statistics.median(seconds):15.1f} s {max(seconds):6.1f} s"
            f" {max(recovery.longest_delay for recovery in mine):13.1f} s {most:13}"
        )


def test(arguments: argparse.Namespace, folder: Path) -> list[str]:
    print(run(arguments.nats, "--version"), end="")
    make_network()
    # A build that runs meanwhile must not change the program under test.
    engine = Engine(Path(shutil.copy(arguments.program, folder)), arguments.nats, folder)
    engine.wait_until_ready()
    partners = Partners(engine, arguments.seed)
    windows = [checker.Window("the start", time.time(), 0)]
    wait_for("the first messages", lambda: len(partners.first_arrival) > 30)

    complaints: list[float] = []
    threading.Thread(target=watch_status, args=(engine, complaints), daemon=True).start()
    recoveries, failures = [], []
    faults = Faults(engine, partners, random.Random(arguments.seed))
    try:
        for number, fault in enumerate(faults.schedule(arguments.faults, arguments.only), start=1):
            if time.time() - windows[0].began > arguments.minutes * 60:
                break
            print(f"{time.strftime('%X')} {number:3} {fault.name}: ", end="", flush=True)
            windows.append(checker.Window(fault.name, time.time(), fault.allowed_repeats))
            recovery = endure(fault, engine, partners)
            recoveries.append((fault.name, recovery))
            print(f"recovered in {recovery.seconds:.1f} s; longest delay {recovery.longest_delay:.1f} s")
        partners.stop()
        wait_for("the last messages", partial(partners.has_all, len(partners.sent)))
        wait_for("every receipt to be recorded as delivered", partial(is_drained, engine))
        # A problem that never ends would show every stall, and so none.
        wait_for("the status to have no problem", lambda: not engine.problems())
    except (TimeoutError, RuntimeError, subprocess.TimeoutExpired) as error:
        print(error)
        failures.append(str(error))

    evidence = gather(engine, partners, windows, complaints)
    report(evidence, recoveries)
    failures += checker.violations(evidence)
    failures += [
        f"misanswered: {id} got neither its own answer nor a negative ACK" for id in partners.misanswered
    ]
    counted = {file.read_text() for file in (folder / "counted").glob("[!.]*")}
    failures += checker.miscounts(counted, evidence.receipts)
    failures = failures or [f"the checker missed a planted error: {s}" for s in checker.blind_spots(evidence)]
    print(
        f"\nseed {arguments.seed}: {len(recoveries)} faults, {len(evidence.accepted)} messages, {len(failures)} failures"
    )
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the heptad to test")
    parser.add_argument("--nats", type=Path, metavar="PROGRAM", help="another nats-server to run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=33)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="begin no fault after this long")
    parser.add_argument("--only", default="", metavar="TEXT", help="only faults with this in their name")
    parser.add_argument(INSIDE, action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.inside_namespaces:
        unshare = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"]
        command = [*(["sudo"] if os.geteuid() else []), *unshare, sys.executable, "-B", *sys.argv, INSIDE]
        os.execvp(command[0], command)

    # Only the logs and the configuration are on the real disk, and they are kept after a failure.
    folder = Path(tempfile.mkdtemp(prefix="heptad-chaos-"))
    folder.chmod(0o755)
    arguments.program = arguments.program.resolve()
    arguments.nats = (arguments.nats or usual_nats()).resolve()
    os.chdir(folder)
    if failures := test(arguments, folder):
        raise SystemExit("\n".join([*failures[:VIOLATIONS_SHOWN], f"The logs are in {folder}/logs"]))
    run("umount", "--lazy", *(path for path in folder.iterdir() if path.is_mount()))
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
