"""Two replicas of each service, three NATS nodes and Postgres, each on a host of its own.

An SFTP server and a second Postgres, the warehouse, are partners that links deliver to.
"""

import http.client
import itertools
import json
import secrets
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from hosts import PARTNERS, Disk, Host, run, wait_for

UNPACKED = Path("/usr/local/lib/heptad")
SERVICES = ("ingest", "store", "router", "scheduler", "console")
MLLP_PORT = 2575
QUERY_PORT = 2576
REPLY_TIMEOUT = 4
MAX_REPEATS = 16
STREAM_BYTES = 2 << 20
METRICS_PORT = 9464
NATS_MONITOR_PORT = 8222
# One counter for all lanes, with the clock and chance, which a second run must not change.
COUNTER = "return [state.increment('n'), msg.get('MSH-10'), Date.now(), Math.random()].join(' ')"


# Postgres refuses to run as root.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def find(program: str, *elsewhere: Path) -> str:
    found = shutil.which(program) or next(
        (str(p / program) for p in elsewhere if (p / program).exists()), None
    )
    if not found:
        raise SystemExit(f"there is no {program}; run `make dependencies`")
    return found


def usual_nats() -> Path:
    """The one that `deploy/install.sh --chaos` unpacks, unless it found a recent one on PATH."""
    unpacked = UNPACKED / "cluster/nats-server"
    return unpacked if unpacked.exists() else Path(find("nats-server"))


def fetch(host: Host, port: int, path: str) -> bytes | None:
    connection = http.client.HTTPConnection(host.address, port, timeout=3)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


class Engine:
    def __init__(self, program: Path, nats: Path, folder: Path) -> None:
        self.folder = folder
        (folder / "logs").mkdir()
        numbers = itertools.count(10)

        def host(name: str) -> Host:
            return Host(name, next(numbers), folder / "logs")

        self.postgres = host("postgres")
        self.nats = [host(f"nats{n}") for n in (1, 2, 3)]
        self.services = {service: [host(f"{service}{n}") for n in (1, 2)] for service in SERVICES}
        self.replicas = [replica for replicas in self.services.values() for replica in replicas]
        self.sftp, self.warehouse = host("sftp"), host("warehouse")
        servers = (self.postgres, *self.nats, self.sftp, self.warehouse)
        self.disks = {server.name: Disk(folder / server.name) for server in servers}
        self.warehouse_url = f"postgres://postgres@{self.warehouse.address}/postgres"
        self.outbox = Disk(folder / "out")
        self.inbox = folder / "in"
        self.inbox.mkdir()
        self.database_url = f"postgres://postgres@{self.postgres.address}/postgres"
        self._set_up_postgres(self.postgres)
        self._set_up_postgres(self.warehouse)
        self._set_up_nats(nats)
        self._set_up_services(program, self._set_up_sftp())
        for each in (*servers, *self.replicas):
            each.start()
        wait_for("the warehouse", partial(self.postgres_answers, self.warehouse_url))
        self.sql(
            "CREATE TABLE messages (n serial, at timestamptz DEFAULT now(), id text, body text)",
            self.warehouse_url,
        )

    def _set_up_sftp(self) -> dict[str, str]:
        """Gives a link's settings."""
        keys = self.folder / "keys"
        keys.mkdir()
        shutil.chown(keys, "daemon")
        # Some systems mark `nobody` as locked, and sshd then refuses it.
        as_daemon = ["setpriv", "--reuid=daemon", "--regid=daemon", "--clear-groups"]
        for name in ("host", "client"):
            run(*as_daemon, "ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", keys / name)
        options = [
            f"AuthorizedKeysFile={keys}/client.pub",
            "Subsystem=sftp internal-sftp",
            "StrictModes=no",
            "PidFile=none",
        ]
        options += [f"Sshd{helper.name[5:].title()}Path={helper}" for helper in UNPACKED.glob("sshd-*")]
        sshd = [
            find("sshd", UNPACKED, Path("/usr/sbin")),
            "-D",
            "-e",
            "-p",
            "2222",
            "-f",
            "/dev/null",
            "-h",
            str(keys / "host"),
        ]
        self.sftp.command = [*as_daemon, *sshd, *(f"-o{option}" for option in options)]
        return {
            "address": f"{self.sftp.address}:2222",
            "user": "daemon",
            "key": str(keys / "client"),
            "host_key": (keys / "host.pub").read_text().strip(),
            "path": str(self.disks["sftp"].path),
            "timeout": "5s",
        }

    def _set_up_postgres(self, server: Host) -> None:
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        data = self.disks[server.name].path / "data"
        run(
            *AS_NOBODY,
            find("initdb", *installed),
            "-D",
            data,
            "-U",
            "postgres",
            "-E",
            "UTF8",
            "--locale=C",
            "-A",
            "trust",
        )
        (data / "pg_hba.conf").write_text("host all all samenet trust\n")
        server.command = [*AS_NOBODY, find("postgres", *installed), "-D", data, "-h", "*", "-k", ""]

    def _set_up_nats(self, program: Path) -> None:
        routes = ", ".join(f'"nats://{node.address}:6222"' for node in self.nats)
        for node in self.nats:
            settings = self.folder / f"{node.name}.conf"
            settings.write_text(f"""
                server_name: {node.name}
                http_port: {NATS_MONITOR_PORT}
                jetstream {{ store_dir: "{self.disks[node.name].path}", sync_interval: always }}
                cluster {{ name: chaos, port: 6222, routes: [{routes}] }}
            """)
            node.command = [program, "--config", settings]

    def _set_up_services(self, program: Path, sftp: dict[str, str]) -> None:
        results = {"match": {"MSH-9.1": "ORU"}}
        rows = {
            "url": self.warehouse_url,
            "statement": "insert into messages (id, body) values (:id, :body)",
            "values": {"id": "{MSH-10}", "body": "{message}"},
            "timeout": "5s",
        }
        config = {
            "database_url": self.database_url,
            "nats_url": ",".join(f"nats://{node.address}:4222" for node in self.nats),
            "broker": {"replicas": 3, "max_bytes": STREAM_BYTES},
            "sources": {
                "lab": {"folder": {"path": "in", "poll": "200ms"}, "check_duplicates": False},
                "adt": {"mllp": {"listen": f"0.0.0.0:{MLLP_PORT}"}, "order_by": "PID-3.1", "lanes": 4},
                "queries": {
                    "mllp": {"listen": f"0.0.0.0:{QUERY_PORT}"},
                    "schema": "ASK",
                    "reply": {"from": "lookup", "timeout": f"{REPLY_TIMEOUT}s"},
                },
            },
            "links": {
                "emr": {"mllp": {"address": f"{PARTNERS}:{MLLP_PORT}"}, "retry_max": "2s"},
                "archive": {"folder": {"path": "out"}, "retry_max": "2s"},
                "counted": {"folder": {"path": "counted"}, "retry_max": "2s"},
                "vendor": {"sftp": sftp, "retry_max": "2s"},
                "warehouse": {"database": rows, "retry_max": "2s"},
                "mpi": {"mllp": {"address": f"{PARTNERS}:{MLLP_PORT}"}, "retry_max": "2s"},
            },
            "destinations": {
                **{link: {"link": link, **results} for link in ("emr", "archive", "vendor", "warehouse")},
                "counted": {"link": "counted", "transform": [{"script": COUNTER}], **results},
                "lookup": {"link": "mpi", "sources": ["queries"]},
            },
        }
        self.configure(config)
        environment = [
            f"HEPTAD_CONFIG={self.folder / 'heptad.yaml'}",
            f"HEPTAD_SECRET={secrets.token_hex(32)}",
            "OTEL_METRICS_EXPORTER=prometheus",
            "OTEL_EXPORTER_PROMETHEUS_HOST=0.0.0.0",
            f"OTEL_EXPORTER_PROMETHEUS_PORT={METRICS_PORT}",
        ]
        self._command: list[str | Path] = ["env", *environment, program]
        for service, replicas in self.services.items():
            for replica in replicas:
                replica.command = [*self._command, service, "--listen", f"{replica.address}:8470"]

    def configure(self, config: dict[str, Any]) -> None:
        self.config = config
        draft = self.folder / "draft.yaml"
        draft.write_text(json.dumps(config, indent=2))
        draft.replace(self.folder / "heptad.yaml")

    def heptad(self, *arguments: str) -> str:
        return subprocess.run(
            [*self._command, *arguments], check=False, capture_output=True, text=True
        ).stdout

    def problems(self) -> list[str]:
        """Without the questions that were parked because their sender had given up, which stay until the end."""
        problems = json.loads(self.heptad("status", "--json"))["problems"]
        return [problem for problem in problems if "parked on link mpi" not in problem]

    def wait_until_ready(self) -> None:
        for node in self.nats:
            wait_for(node.name, partial(fetch, node, NATS_MONITOR_PORT, "/healthz"))
        for replica in self.replicas:
            self.wait_for_replica(replica)

    def wait_for_replica(self, replica: Host) -> None:
        def is_ready() -> bool:
            if not replica.is_running():
                raise RuntimeError(f"{replica.name} ended by itself")
            return fetch(replica, METRICS_PORT, "/readyz") is not None

        wait_for(f"{replica.name} to be ready", is_ready)

    def leader(self, stream: str) -> Host:
        """The NATS node that leads a stream, such as `RECEIVED` or `KV_STATE`."""
        leaders: list[Host] = []

        def ask() -> bool:
            for node in self.nats:
                answer = json.loads(fetch(node, NATS_MONITOR_PORT, "/jsz?streams=true") or "{}")
                streams = [
                    s
                    for account in answer.get("account_details", [])
                    for s in account.get("stream_detail", [])
                ]
                if any(s["name"] == stream and s["cluster"].get("leader") == node.name for s in streams):
                    leaders.append(node)
            return bool(leaders)

        wait_for(f"a leader of {stream}", ask)
        return leaders[0]

    def sql(self, query: str, url: str = "") -> list[str]:
        return run("psql", "-XAt", url or self.database_url, "-c", query).splitlines()

    def postgres_answers(self, url: str = "") -> bool:
        command = ["psql", "-X", url or self.database_url, "-c", "SELECT"]
        return subprocess.run(command, check=False, capture_output=True).returncode == 0
