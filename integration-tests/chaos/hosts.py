"""Hosts, each a network namespace with one program, on a bridge inside the run's own namespaces."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

SUBNET = "10.77.0"
# Where the senders and the receiver are.
PARTNERS = f"{SUBNET}.1"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def wait_for(what: str, condition: Callable[[], object], patience: float = 180) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)


def make_network() -> None:
    # Each host has a copy of the run's mounts, which must follow an unmount.
    run("mount", "--make-rshared", "/")
    Path("/run/netns").mkdir(exist_ok=True)
    run("mount", "-t", "tmpfs", "tmpfs", "/run/netns")
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "switch", "up", "type", "bridge")
    run("ip", "address", "add", f"{PARTNERS}/24", "dev", "switch")


class Disk:
    SIZE = "4g"

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True)
        run("mount", "-t", "tmpfs", "-o", f"size={self.SIZE}", "tmpfs", path)

    def fill(self) -> None:
        """Shrinks the disk to what it holds, which fails if that has grown since it was measured."""

        def shrink() -> bool:
            usage = os.statvfs(self.path)
            used = max(usage.f_blocks - usage.f_bfree, 1) * usage.f_frsize
            command = ["mount", "-o", f"remount,size={used}", str(self.path)]
            return subprocess.run(command, check=False, capture_output=True).returncode == 0

        wait_for("the disk to be full", shrink)

    @contextmanager
    def unmounted(self) -> Iterator[None]:
        elsewhere = self.path.with_name(f"{self.path.name}-elsewhere")
        elsewhere.mkdir(exist_ok=True)
        run("mount", "--bind", "--make-private", self.path, elsewhere)
        run("umount", "--lazy", self.path)
        yield
        run("mount", "--bind", elsewhere, self.path)
        run("umount", elsewhere)

    def free(self) -> None:
        run("mount", "-o", f"remount,size={self.SIZE}", self.path)


class Host:
    def __init__(self, name: str, number: int, logs: Path) -> None:
        self.name = name
        self.address = f"{SUBNET}.{number}"
        self.log = logs / f"{name}.log"
        self.command: list[str | Path] = []
        self.process: subprocess.Popen[bytes]
        run("ip", "netns", "add", name)
        run("ip", "link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", name)
        run("ip", "link", "set", name, "master", "switch", "up")
        run("ip", "-n", name, "address", "add", f"{self.address}/24", "dev", "eth0")
        run("ip", "-n", name, "link", "set", "eth0", "up")
        run("ip", "-n", name, "link", "set", "lo", "up")

    def start(self) -> None:
        with self.log.open("ab") as log:
            command = ["ip", "netns", "exec", self.name, *self.command]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def is_running(self) -> bool:
        return self.process.poll() is None

    def end(self, how: signal.Signals) -> int:
        self.process.send_signal(how)
        return self.process.wait(timeout=90)

    def end_within(self, seconds: float) -> None:
        """As a supervisor does, which kills what does not stop when asked."""
        self.process.terminate()
        try:
            self.process.wait(timeout=seconds)
        except subprocess.TimeoutExpired:
            print(f"({self.name} had to be killed) ", end="", flush=True)
            self.end(signal.SIGKILL)

    def unplug(self) -> None:
        """Packets vanish, and neither end is told."""
        run("ip", "link", "set", self.name, "nomaster")

    def plug_in(self) -> None:
        run("ip", "link", "set", self.name, "master", "switch")

    def route_to(self, peer: "Host", *, cut: bool) -> None:
        run("ip", "-n", self.name, "route", "add" if cut else "delete", "blackhole", peer.address)
