"""Follows the tutorial and its guides as a reader would, and checks what each command prints.

A block titled `Terminal N` is typed there. One titled with a file's path is saved, or appended with `Add to PATH`.
Blocks in an HTML comment do what a page describes in words.
"""

import argparse
import os
import re
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pages import DOCS, Block, blocks
from program import PATIENCE_SECONDS, Engine, Failure, environment, eventually, output

PAGES = ("tutorial.md", "add-a-feed.md", "changing-rules.md", "night-call.md", "reports.md")
SHOWN_PORTS = ("2575", "2576")
# A reader would type these again until the engine has caught up.
ONLY_LOOKS = re.compile(
    r"heptad (status|report|sql|verify|links test|messages(?! (resend|edit))|(links|problems)$)"
)

ID = r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12}\b"
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
# The console moves to a free port if another engine has its own.
CONSOLE = r"http://127\.0\.0\.1:\d+"


def free_ports(count: int) -> list[str]:
    """From below the range for outgoing connections, so that a port stays free while its listener is down."""
    found: list[str] = []
    for port in range(12000 + os.getpid() % 4000 * 2, 32000):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        found.append(str(port))
        if len(found) == count:
            break
    return found


class Reader:
    def __init__(self, program: Path, home: Path) -> None:
        self.program, self.home = program, home
        self.folders: dict[str, Path] = {}
        self.engines: dict[str, Engine] = {}
        self.has_changed_files = False
        self.ports = dict(zip(SHOWN_PORTS, free_ports(len(SHOWN_PORTS)), strict=True))
        # This run's id for each that a page shows.
        self.ids: dict[str, str] = {}
        (home / ".bin").mkdir()
        (home / ".bin/heptad").symlink_to(program)

    def stop(self) -> None:
        with ExitStack() as stops:
            for engine in self.engines.values():
                stops.callback(engine.stop)

    def follow(self, block: Block) -> None:
        text = re.sub(rf"(?<=:)({'|'.join(SHOWN_PORTS)})\b", lambda port: self.ports[port[0]], block.text)
        if block.language != "console":
            path = self.home / block.title.removeprefix("Add to ")
            path.write_text(path.read_text() + text if block.title.startswith("Add to ") else text)
            self.has_changed_files = True
        elif text == "^C\n":
            self.engines.pop(block.title).stop()
        else:
            for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *expected = exchange.splitlines()
                self.type(block.title, command, expected)

    def type(self, terminal: str, command: str, expected: list[str]) -> None:
        folder = self.folders.get(terminal, self.home)
        if not command.startswith("heptad "):
            self.has_changed_files = True
        elif self.has_changed_files:
            self.wait_for_changes()
        if command.startswith("cd "):
            self.folders[terminal] = (folder / command.removeprefix("cd ")).resolve(strict=True)
        elif command == "heptad up":
            engine = self.engines[terminal] = Engine(self.program, folder, self.home / f".{terminal}.log")
            engine.wait_until_ready()
            # The services log side by side, in any order.
            for line in expected:
                eventually(partial(self.find_in_log, engine, line))
        elif ONLY_LOOKS.match(command):
            eventually(lambda: self.run(command, folder, expected))
        else:
            self.run(command, folder, expected)

    def find_in_log(self, engine: Engine, line: str) -> None:
        self.compare(["…", line, "…"], engine.log())

    def wait_for_changes(self) -> None:
        """A reader types more slowly than an engine takes up a saved file."""
        for engine in self.engines.values():
            # A replay first waits until the engine runs the rules in the files. This one then finds nothing.
            nothing = ("replay", "--control-id", "no such message")
            eventually(partial(output, self.program, *nothing, folder=engine.site))
        self.has_changed_files = False

    def run(self, command: str, folder: Path, expected: list[str]) -> None:
        done = subprocess.run(
            ["bash", "-c", re.sub(ID, lambda shown: self.ids[shown[0]], command)],
            cwd=folder,
            env=environment() | {"PATH": f"{self.home / '.bin'}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        if (done.returncode != 0) != any(line.startswith("error:") for line in expected):
            raise Failure(f"`{command}` exited with {done.returncode}:\n{done.stdout}")
        self.compare(expected, done.stdout)

    def compare(self, expected: list[str], printed: str) -> None:
        """Spacing and times may differ. An id stands for the same one wherever it is shown."""
        shown: list[str] = []

        def part(text: str) -> str:
            if re.fullmatch(ID, text) and text not in self.ids:
                shown.append(text)
                return f"({ID})"
            varying = [pattern for pattern in (TIME, CONSOLE) if re.fullmatch(pattern, text)]
            return varying[0] if varying else re.escape(self.ids.get(text, text))

        def line(text: str) -> str:
            if text == "…":
                return r"(?:.*\n)*?"
            pieces = re.split(f"( ?… ?|{ID}|{TIME}|{CONSOLE})", text)
            return "".join(".*" if "…" in piece else part(piece) for piece in pieces) + "\n"

        found = re.fullmatch("".join(map(line, tidy(expected))), "\n".join([*tidy(printed.splitlines()), ""]))
        if not found:
            raise Failure("\n".join(["the page shows:", *expected, "", "but the program printed:", printed]))
        self.ids.update(zip(shown, found.groups(), strict=True))


def tidy(lines: list[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program.resolve()
    with tempfile.TemporaryDirectory() as home:
        reader = Reader(program, Path(home))
        try:
            for page in PAGES:
                for block in blocks(DOCS / page):
                    try:
                        if block.title:
                            reader.follow(block)
                        elif block.language == "console":
                            raise Failure("this block names no terminal, so it cannot be run")
                    except Failure as failure:
                        raise SystemExit(f"{block.place}: {failure}") from None
                print(f"{page} works as it says.", flush=True)
        finally:
            reader.stop()


if __name__ == "__main__":
    main()
