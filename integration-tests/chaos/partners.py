"""The systems around the engine: two senders, two askers, a writer of files, and a receiver. Each keeps a record."""

import itertools
import random
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from checker import Arrival, Sent
from engine import MLLP_PORT, QUERY_PORT, REPLY_TIMEOUT, Engine
from hosts import PARTNERS, Host

START, END = b"\x0b", b"\x1c\r"
ACK_TIMEOUT = 5
SEND_EVERY = 0.3
ASK_EVERY = 1
FILE_EVERY = 1
MESSAGES_A_FILE = 5
PATIENTS_A_SENDER = 6


def message(control_id: str, patient: str, padding: int = 0) -> bytes:
    return (
        f"MSH|^~\\&|CHAOS|TEST|EMR|TEST|20260101120000||ORU^R01|{control_id}|P|2.5.1\r"
        f"PID|1||{patient}^^^TEST^MR||TEST^PATIENT\rOBR|1|{control_id}\rOBX|1|TX|NOTE||fine{'.' * padding}\r"
    ).encode()


def control_id(body: bytes) -> str:
    return body.split(b"|", 10)[9].decode()


def ack(id: str) -> bytes:
    return f"MSH|^~\\&|EMR||||20260101120000||ACK|1|P|2.5.1\rMSA|AA|{id}\r".encode()


def frames(connection: socket.socket) -> Iterator[bytes]:
    pending = b""
    while chunk := connection.recv(1 << 16):
        *whole, pending = (pending + chunk).split(END)
        yield from (frame.removeprefix(START) for frame in whole)


class Partners:
    def __init__(self, engine: Engine, seed: int) -> None:
        self.engine = engine
        # Appended to before each first attempt. A sender never gives up, so in the end all are accepted.
        self.sent: list[Sent] = []
        self.received: list[Arrival] = []
        self.first_arrival: dict[str, float] = {}
        # When each right answer came, and the questions that got another's.
        self.answered: list[float] = []
        self.misanswered: list[str] = []
        self._stop = threading.Event()
        self._files = itertools.count()
        self._writing = threading.Lock()
        self._senders = [
            threading.Thread(target=self._write_files, daemon=True),
            *(threading.Thread(target=self._send, args=(name, seed), daemon=True) for name in "AB"),
            *(
                threading.Thread(target=self._ask, args=(replica,), daemon=True)
                for replica in engine.services["ingest"]
            ),
        ]
        self._listen()
        for sender in self._senders:
            sender.start()

    def stop(self) -> None:
        self._stop.set()
        for sender in self._senders:
            sender.join(timeout=180)

    def has_all(self, count: int) -> bool:
        """Whether the first `count` messages have reached the receiver."""
        return all(sent.control_id in self.first_arrival for sent in reversed(self.sent[:count]))

    def write_file(self, messages: int = MESSAGES_A_FILE, padding: int = 0) -> None:
        with self._writing:
            name = f"F{next(self._files):06}"
            ids = [f"{name}-{n}" for n in range(messages)]
            batch = [Sent(id, "folder", message(id, "LAB", padding), time.time()) for id in ids]
            draft = self.engine.folder / "draft"
            draft.write_bytes(b"".join(sent.body for sent in batch))
            self.sent += batch
            draft.rename(self.engine.inbox / f"{name}.hl7")

    def _write_files(self) -> None:
        while not self._stop.wait(FILE_EVERY):
            self.write_file()

    def _send(self, name: str, seed: int) -> None:
        """Sends one at a time, and after any failure again to either replica, as through a load balancer."""
        choices = random.Random(f"{seed} {name}")
        numbers = itertools.count()
        waiting: Sent | None = None
        while waiting or not self._stop.is_set():
            replica = choices.choice(self.engine.services["ingest"])
            with (
                suppress(OSError),
                socket.create_connection((replica.address, MLLP_PORT), ACK_TIMEOUT) as line,
            ):
                answers = frames(line)
                while waiting or not self._stop.wait(SEND_EVERY):
                    if not waiting:
                        id, patient = (
                            f"{name}{next(numbers):06}",
                            f"{name}{choices.randrange(PATIENTS_A_SENDER)}",
                        )
                        waiting = Sent(id, patient, message(id, patient), time.time(), attempts=0)
                        self.sent.append(waiting)
                    waiting.attempts += 1
                    line.sendall(START + waiting.body + END)
                    if f"\rMSA|AA|{waiting.control_id}".encode() not in next(answers, b""):
                        break
                    waiting = None
            time.sleep(SEND_EVERY)

    def _ask(self, replica: Host) -> None:
        """A question may go unanswered in a fault, but must then get a negative ACK or a closed line."""
        for number in itertools.count():
            if self._stop.wait(ASK_EVERY):
                return
            id = f"Q-{replica.name}-{number}"
            with (
                suppress(OSError),
                socket.create_connection((replica.address, QUERY_PORT), 2 * REPLY_TIMEOUT) as line,
            ):
                line.sendall(START + message(id, "ASK").replace(b"ORU^R01", b"QBP^Q22") + END)
                answer = next(frames(line), b"")
                if answer == ack(id):
                    self.answered.append(time.time())
                elif answer and f"\rMSA|AR|{id}|".encode() not in answer:
                    self.misanswered.append(id)

    def _listen(self) -> None:
        partners = self

        class Receiver(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                with suppress(OSError):
                    for body in frames(self.request):
                        arrival = Arrival(control_id(body), body, time.time())
                        if not arrival.control_id.startswith("Q-"):
                            partners.received.append(arrival)
                            partners.first_arrival.setdefault(arrival.control_id, arrival.at)
                        self.request.sendall(START + ack(arrival.control_id) + END)

        server = socketserver.ThreadingTCPServer((PARTNERS, MLLP_PORT), Receiver)
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()


def files_in(folder: Path) -> list[Arrival]:
    """What a folder link wrote, in the order of the files' names."""
    files = sorted(folder.glob("[!.]*"))
    return [Arrival(control_id(body := file.read_bytes()), body, file.stat().st_mtime) for file in files]


def rows_in_warehouse(engine: Engine) -> list[Arrival]:
    query = "SELECT id, replace(encode(convert_to(body, 'UTF8'), 'hex'), E'\\n', ''), extract(epoch FROM at) FROM messages ORDER BY n"
    rows = (row.split("|") for row in engine.sql(query, engine.warehouse_url))
    return [Arrival(id, bytes.fromhex(body), float(at)) for id, body, at in rows]
