"""The faults. Each does its harm, lets it last, and undoes it, as an operator or a supervisor would."""

import json
import os
import random
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from checker import SHOWS_WITHIN
from engine import MAX_REPEATS, SERVICES, STREAM_BYTES, Engine
from hosts import Disk, Host, run, wait_for
from partners import Partners

# Seconds. A silent owner loses its work after six, so some faults outlast that and some do not.
SHORTEST, LONGEST = 0.5, 9
# A frozen or cut-off scheduler may add one stale repeat for its connection.
STALE_OWNER_REPEATS = MAX_REPEATS + 1
# After a failed write, NATS may hang in its shutdown.
NATS_GRACE = 10
LED_STREAMS = ("RECEIVED", "STORED", "QUEUED", "OUTCOMES", "KV_STATE", "KV_MEMBERS")


@dataclass
class Fault:
    name: str
    strike: Callable[[], None]
    # For each queue.
    allowed_repeats: int = 0


@dataclass
class Faults:
    engine: Engine
    partners: Partners
    choices: random.Random

    def schedule(self, count: int, only: str) -> list[Fault]:
        """Every kind comes once, in a seeded order, before any comes again."""
        kinds = [fault for fault in self._kinds() if only in fault.name]
        if not kinds:
            raise SystemExit(f"no fault has {only!r} in its name")
        rounds = (self.choices.sample(kinds, len(kinds)) for _ in range(count))
        return [fault for round in rounds for fault in round][:count]

    def _kinds(self) -> list[Fault]:
        kinds = [
            # Without NATS a scheduler cannot record what it sent, and its link may pass to the other.
            Fault("kill a NATS leader", self._kill_leader, STALE_OWNER_REPEATS),
            Fault("unplug a NATS leader", lambda: self._unplug(self._leader()), STALE_OWNER_REPEATS),
            Fault("cut a NATS leader from its peers", self._isolate_leader, STALE_OWNER_REPEATS),
            Fault("fill a NATS leader's disk", lambda: self._fill_disk(self._leader()), STALE_OWNER_REPEATS),
            Fault("restart Postgres", partial(self._restart_postgres, signal.SIGINT)),
            Fault("crash Postgres", partial(self._restart_postgres, signal.SIGQUIT)),
            Fault("unplug Postgres", partial(self._unplug, self.engine.postgres)),
            Fault("fill Postgres's disk", partial(self._fill_disk, self.engine.postgres)),
            Fault("fill a link's disk", partial(self._fill_a_while, self.engine.outbox)),
            Fault("kill the SFTP server", partial(self._kill_all, self.engine.sftp)),
            Fault("unplug the SFTP server", partial(self._unplug, self.engine.sftp)),
            Fault("fill the SFTP server's disk", partial(self._fill_a_while, self.engine.disks["sftp"])),
            # A commit whose answer is lost is made again.
            Fault(
                "crash the warehouse",
                partial(self._restart_postgres, signal.SIGQUIT, self.engine.warehouse),
                MAX_REPEATS,
            ),
            Fault("unplug the warehouse", partial(self._unplug, self.engine.warehouse), MAX_REPEATS),
            Fault("fill RECEIVED", self._fill_stream),
            Fault("rolling restart", self._roll),
            Fault("turn Postgres read-only", self._turn_read_only),
            Fault("drop Postgres's connections unseen", self._drop_connections),
            Fault("change a column's type", self._retype_column),
            Fault("unmount a link's share", self._unmount_outbox),
            Fault("rename a source", self._rename_source),
            Fault("pause a link and lose the broker", self._lose_broker, STALE_OWNER_REPEATS),
            Fault("freeze every router for over a minute", self._freeze_routers),
        ]
        strikes = [
            ("kill", self._kill, MAX_REPEATS),
            ("freeze", self._freeze, STALE_OWNER_REPEATS),
            ("unplug", self._unplug, STALE_OWNER_REPEATS),
        ]
        for service in SERVICES:
            for verb, strike, repeats in strikes:
                allowed = repeats if service == "scheduler" else 0
                kinds.append(Fault(f"{verb} {service}", partial(self._on_replica, service, strike), allowed))
        return kinds

    def _let_it_last(self) -> None:
        time.sleep(self.choices.uniform(SHORTEST, LONGEST))

    def _leader(self) -> Host:
        return self.engine.leader(self.choices.choice(LED_STREAMS))

    def _on_replica(self, service: str, strike: Callable[[Host], None]) -> None:
        strike(self.choices.choice(self.engine.services[service]))

    def _kill(self, host: Host) -> None:
        host.end(signal.SIGKILL)
        self._let_it_last()
        host.start()

    def _kill_all(self, host: Host) -> None:
        """With the processes that it has started."""
        for pid in run("ip", "netns", "pids", host.name).split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        self._kill(host)

    def _freeze(self, host: Host) -> None:
        host.process.send_signal(signal.SIGSTOP)
        self._let_it_last()
        host.process.send_signal(signal.SIGCONT)

    def _unplug(self, host: Host) -> None:
        host.unplug()
        self._let_it_last()
        host.plug_in()

    def _kill_leader(self) -> None:
        self._kill(self._leader())

    def _isolate_leader(self) -> None:
        leader = self._leader()
        peers = [node for node in self.engine.nats if node is not leader]
        for peer in peers:
            leader.route_to(peer, cut=True)
        self._let_it_last()
        for peer in peers:
            leader.route_to(peer, cut=False)

    def _restart_postgres(self, how: signal.Signals, server: Host | None = None) -> None:
        server = server or self.engine.postgres
        server.end(how)
        self._let_it_last()
        server.start()

    def _fill_disk(self, server: Host) -> None:
        """NATS stops storing until it is restarted, and Postgres may end."""
        disk = self.engine.disks[server.name]
        disk.fill()
        self._let_it_last()
        disk.free()
        if server is self.engine.postgres:
            server.end(signal.SIGINT)
        else:
            server.end_within(NATS_GRACE)
        server.start()

    def _fill_a_while(self, disk: Disk) -> None:
        disk.fill()
        self._let_it_last()
        disk.free()

    def _fill_stream(self) -> None:
        def complaints() -> int:
            return sum(
                host.log.read_text().count("stream is full") for host in self.engine.services["ingest"]
            )

        before, stores = complaints(), self.engine.services["store"]
        for store in stores:
            self._stop(store)
        self.partners.write_file(messages=48, padding=STREAM_BYTES // 32)
        wait_for("RECEIVED to be full", lambda: complaints() > before)
        self._let_it_last()
        for store in stores:
            store.start()

    def _end_sessions(self) -> None:
        others = "application_name LIKE 'heptad%'"
        self.engine.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")

    def _turn_read_only(self) -> None:
        """As after a failover, when the address still leads to the old primary."""
        self.engine.sql("ALTER DATABASE postgres SET default_transaction_read_only = on")
        self._end_sessions()
        self._let_it_last()
        self.engine.sql("BEGIN READ WRITE; ALTER DATABASE postgres RESET ALL; COMMIT")

    def _drop_connections(self) -> None:
        self.engine.postgres.unplug()
        self.engine.postgres.end(signal.SIGQUIT)
        run("ip", "netns", "exec", self.engine.postgres.name, "ss", "--kill", "--tcp")
        self.engine.postgres.start()
        self._let_it_last()
        self.engine.postgres.plug_in()

    def _retype_column(self) -> None:
        self.engine.sql("DROP VIEW IF EXISTS HL7_PID")
        for kind in ("integer USING NULL", "text"):
            self.engine.sql(f"ALTER TABLE HL7_Segment_PID_A ALTER PID_F3_C1 TYPE {kind}")
            self._let_it_last()

    def _unmount_outbox(self) -> None:
        with self.engine.outbox.unmounted():
            self._let_it_last()

    def _rename_source(self) -> None:
        sources = self.engine.config["sources"]
        old, new = ("lab", "laboratory") if "lab" in sources else ("laboratory", "lab")
        sources[new] = sources.pop(old)
        self.engine.configure(self.engine.config)
        self._let_it_last()

    def _lose_broker(self) -> None:
        """What is accepted but not yet stored would be gone, so intake stops first."""
        engine = self.engine
        engine.heptad("links", "pause", "emr")
        self._let_it_last()
        for ingest in engine.services["ingest"]:
            self._stop(ingest)

        def backlog() -> object:
            replicas = json.loads(engine.heptad("status", "--json"))["services"]
            return [replica["backlog"] for replica in replicas if replica["service"] == "store"]

        wait_for("all to be stored", lambda: backlog() == [0, 0])
        for node in engine.nats:
            node.end(signal.SIGKILL)
        for node in engine.nats:
            shutil.rmtree(engine.disks[node.name].path / "jetstream")
        for host in (*engine.nats, *engine.services["ingest"]):
            host.start()
        wait_for("the loss to show", lambda: any("data of the broker" in text for text in engine.problems()))
        engine.heptad("verify", "--repair")

    def _freeze_routers(self) -> None:
        for router in self.engine.services["router"]:
            router.process.send_signal(signal.SIGSTOP)
        time.sleep(SHOWS_WITHIN + 2)
        for router in self.engine.services["router"]:
            router.process.send_signal(signal.SIGCONT)

    def _roll(self) -> None:
        for replica in self.choices.sample(self.engine.replicas, len(self.engine.replicas)):
            self._stop(replica)
            replica.start()
            self.engine.wait_for_replica(replica)

    @staticmethod
    def _stop(replica: Host) -> None:
        if code := replica.end(signal.SIGTERM):
            raise RuntimeError(f"a clean stop of {replica.name} ended with {code}")
