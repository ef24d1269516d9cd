"""The `heptad` program: its commands as its help gives them, and engines that it runs."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

PATIENCE_SECONDS = 90

T = TypeVar("T")


def environment() -> dict[str, str]:
    """Without the variables that would point a command at the developer's own engine or collector."""
    steering = ("HEPTAD_CONFIG", "HEPTAD_LOG", "HEPTAD_SECRET", "HEPTAD_TOKEN", "HEPTAD_PROBES", "OTEL_")
    return {name: value for name, value in os.environ.items() if not name.startswith(steering)}


def output(program: Path, *arguments: str, folder: Path | None = None) -> str:
    done = subprocess.run(
        [program, *arguments], cwd=folder, env=environment(), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise Failure(f"heptad {' '.join(arguments)} failed:\n{done.stderr}")
    return done.stdout


class Failure(Exception):
    pass


def eventually(attempt: Callable[[], T]) -> T:
    """Repeats `attempt` until it raises no `Failure`. The last one comes through."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return attempt()
        except Failure:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Engine:
    """`heptad up` in a site, with its private servers."""

    def __init__(self, program: Path, site: Path, log: Path) -> None:
        self.program, self.site, self._log = program, site, log
        with log.open("w") as file:
            self._process = subprocess.Popen(
                [program, "up"],
                cwd=site,
                env=environment(),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    def log(self) -> str:
        return self._log.read_text()

    def wait_until_ready(self) -> None:
        def ask() -> None:
            if self._process.poll() is not None:
                raise SystemExit(f"`heptad up` ended by itself:\n{self.log()}")
            output(self.program, "status", folder=self.site)

        eventually(ask)

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(PATIENCE_SECONDS)
        finally:
            # Its services and servers end with it.
            self._process.kill()


@dataclass
class Command:
    words: tuple[str, ...]
    about: str
    usage: list[str]
    # Each argument or option as the help writes it, with its description.
    options: dict[str, str]
    common_options: dict[str, str]
    children: dict[str, "Command"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join(("heptad", *self.words))

    def flags(self) -> set[str]:
        return {*re.findall(r"--[a-z0-9-]+", " ".join([*self.options, *self.common_options])), "--help"}

    def walk(self) -> Iterator["Command"]:
        yield self
        for child in self.children.values():
            yield from child.walk()


def commands(program: Path, *words: str) -> Command:
    about, _, rest = output(program, *words, "--help").partition("\nUsage: ")
    usage, _, rest = rest.partition("\n\n")
    sections = _sections(rest)
    names = [name for name in sections.pop("Commands", {}) if name != "help"]
    common = sections.pop("Options of every command", {})
    options = {key: text for entries in sections.values() for key, text in entries.items()}
    options.pop("-h, --help", None)
    lines = [line.strip() for line in usage.splitlines()]
    children = {name: commands(program, *words, name) for name in names}
    return Command(words, about.strip(), lines, options, common, children)


def _sections(text: str) -> dict[str, dict[str, str]]:
    """A description stands beside its option or, further indented, on the lines below."""
    sections: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    key = ""
    for line in filter(str.strip, text.splitlines()):
        if not line.startswith(" "):
            entries = sections.setdefault(line.rstrip(":"), {})
        elif line.startswith(" " * 8):
            entries[key] = f"{entries[key]} {line.strip()}".strip()
        else:
            key, _, description = line.strip().partition("  ")
            entries[key] = description.strip()
    return sections
