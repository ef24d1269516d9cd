"""Two replicas of each service, three NATS nodes and Postgres, each on a host of its own."""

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

SERVICES = ("ingest", "store", "router", "scheduler", "console")
MLLP_PORT = 2575
MAX_REPEATS = 16
STREAM_BYTES = 2 << 20
METRICS_PORT = 9464
NATS_MONITOR_PORT = 8222
# One counter for all lanes, with the clock and chance, which a second run must not change.
COUNTER = "return [state.increment('n'), msg.get('MSH-10'), Date.now(), Math.random()].join(' ')"


def find(program: str, *elsewhere: Path) -> str:
    found = shutil.which(program) or next(
        (str(p / program) for p in elsewhere if (p / program).exists()), None
    )
    if not found:
        raise SystemExit(f"there is no {program}; run `make dependencies`")
    return found


def usual_nats() -> Path:
    """The one that `deploy/install.sh --chaos` unpacks, unless it found a recent one on PATH."""
    unpacked = Path("/usr/local/lib/heptad/cluster/nats-server")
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
        self.disks = {server.name: Disk(folder / server.name) for server in (self.postgres, *self.nats)}
        self.outbox = Disk(folder / "out")
        self.inbox = folder / "in"
        self.inbox.mkdir()
        self.database_url = f"postgres://postgres@{self.postgres.address}/postgres"
        self._set_up_postgres()
        self._set_up_nats(nats)
        self._set_up_services(program)
        for each in (self.postgres, *self.nats, *self.replicas):
            each.start()

    def _set_up_postgres(self) -> None:
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        data = self.disks["postgres"].path / "data"
        # Postgres refuses to run as root.
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        run(
            *as_nobody,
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
        self.postgres.command = [*as_nobody, find("postgres", *installed), "-D", data, "-h", "*", "-k", ""]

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

    def _set_up_services(self, program: Path) -> None:
        config = {
            "database_url": self.database_url,
            "nats_url": ",".join(f"nats://{node.address}:4222" for node in self.nats),
            "broker": {"replicas": 3, "max_bytes": STREAM_BYTES},
            "sources": {
                "lab": {"folder": {"path": "in", "poll": "200ms"}, "check_duplicates": False},
                "adt": {"mllp": {"listen": f"0.0.0.0:{MLLP_PORT}"}, "order_by": "PID-3.1", "lanes": 4},
            },
            "links": {
                "emr": {"mllp": {"address": f"{PARTNERS}:{MLLP_PORT}"}, "retry_max": "2s"},
                "archive": {"folder": {"path": "out"}, "retry_max": "2s"},
                "counted": {"folder": {"path": "counted"}, "retry_max": "2s"},
            },
            "destinations": {
                "emr": {"link": "emr"},
                "archive": {"link": "archive"},
                "counted": {"link": "counted", "transform": [{"script": COUNTER}]},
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
        return list(json.loads(self.heptad("status", "--json"))["problems"])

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

    def sql(self, query: str) -> list[str]:
        return run("psql", "-XAt", self.database_url, "-c", query).splitlines()

    def postgres_answers(self) -> bool:
        command = ["psql", "-X", self.database_url, "-c", "SELECT"]
        return subprocess.run(command, check=False, capture_output=True).returncode == 0
