"""Compares what senders were told was accepted with what was stored and received.

It shares no code with the engine, and takes its word for nothing.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

# Promise 10, in seconds.
SHOWS_WITHIN = 60


@dataclass
class Sent:
    control_id: str
    # Messages with the same key must keep their order.
    key: str
    body: bytes
    offered_at: float
    # A sender that gets no answer sends again, and each time may leave a receipt.
    attempts: int = 1


@dataclass
class Arrival:
    control_id: str
    body: bytes
    at: float


@dataclass
class Window:
    """The time from one fault to the next."""

    fault: str
    began: float
    allowed_repeats: int


@dataclass
class Evidence:
    accepted: list[Sent]
    # Control ids: one for each receipt, in the order of storing, and one for each row of each table.
    receipts: list[str]
    rows: dict[str, list[str]]
    links: dict[str, list[Arrival]]
    windows: list[Window]
    # The times at which `heptad status` had a problem.
    complaints: list[float]


def violations(evidence: Evidence) -> list[str]:
    sent = {message.control_id: message for message in evidence.accepted}
    receipts = Counter(evidence.receipts)
    found = [*_sequence("the journal", sent, evidence.receipts)]
    found += [
        f"stored twice: {id} has {n} receipts"
        for id, n in receipts.items()
        if id in sent and n > sent[id].attempts
    ]
    for table, ids in evidence.rows.items():
        rows = Counter(ids)
        found += [f"lost: {id} is not in {table}" for id in sent if id not in rows]
        found += [f"stored twice: {id} has {n} rows in {table}" for id, n in rows.items() if n > 1]
    for link, arrivals in evidence.links.items():
        found += _sequence(link, sent, [arrival.control_id for arrival in arrivals])
        found += [
            f"altered: {arrival.control_id} at {link}"
            for arrival in arrivals
            if arrival.control_id in sent and arrival.body != sent[arrival.control_id].body
        ]
        for window, count in zip(evidence.windows, repeats(evidence, link), strict=True):
            if count > window.allowed_repeats:
                found.append(
                    f"repeated: {count} at {link} after {window.fault}, past {window.allowed_repeats}"
                )
    return found + list(_unshown(evidence))


def miscounts(lines: set[str], receipts: list[str]) -> Iterator[str]:
    """Each line has a script's count and a control id. A copy that was only delivered twice is one line."""
    counts = sorted(int(line.split()[0]) for line in lines)
    if counts != list(range(1, len(receipts) + 1)):
        yield f"a counter skipped or repeated: {len(set(counts))} counts for {len(receipts)} receipts"
    if sorted(line.split()[1] for line in lines) != sorted(receipts):
        yield "a script's copy was lost or doubled"


def _unshown(evidence: Evidence) -> Iterator[str]:
    """A message that is lost, or a minute late, must have shown in the status within that minute."""
    for link, arrivals in evidence.links.items():
        arrived = {arrival.control_id: arrival.at for arrival in reversed(arrivals)}
        for message in evidence.accepted:
            due = message.offered_at + SHOWS_WITHIN
            if arrived.get(message.control_id, float("inf")) > due and not any(
                message.offered_at <= at <= due for at in evidence.complaints
            ):
                yield f"not shown: {message.control_id} did not reach {link}, and the status had no problem"


def repeats(evidence: Evidence, link: str) -> list[int]:
    """For each window, the deliveries beyond one for each receipt."""
    due = Counter(evidence.receipts)
    starts = [window.began for window in evidence.windows]
    counts = [0] * len(starts)
    for arrival in evidence.links[link]:
        due[arrival.control_id] -= 1
        if due[arrival.control_id] < 0:
            counts[max(bisect_right(starts, arrival.at) - 1, 0)] += 1
    return counts


def _sequence(place: str, sent: dict[str, Sent], seen: Iterable[str]) -> Iterator[str]:
    """Everything is there, nothing else is, and first appearances are in order within each key."""
    positions = {id: position for position, id in enumerate(sent)}
    firsts = dict.fromkeys(seen)
    yield from (f"lost: {id} is not at {place}" for id in sent if id not in firsts)
    latest: dict[str, str] = {}
    for id in firsts:
        if id not in sent:
            yield f"invented: {id} is at {place}"
        elif positions[id] < positions[latest.setdefault(sent[id].key, id)]:
            yield f"out of order: {id} is after {latest[sent[id].key]} at {place}"
        else:
            latest[sent[id].key] = id


def blind_spots(evidence: Evidence) -> list[str]:
    """Plants each kind of error in evidence that is clean, and names those that go unnoticed."""
    first = next(message for message in evidence.accepted if message.attempts == 1)
    one = first.control_id
    other = next(m.control_id for m in evidence.accepted if m.key == first.key and m is not first)
    link, arrivals = next(iter(evidence.links.items()))
    table, rows = next(iter(evidence.rows.items()))
    swapped = {one: other, other: one}
    bodies = {message.control_id: message.body for message in evidence.accepted}
    last = evidence.windows[-1]

    def journal(receipts: list[str]) -> Evidence:
        return replace(evidence, receipts=receipts)

    def loaded(ids: list[str]) -> Evidence:
        return replace(evidence, rows={table: ids})

    def received(arrivals: list[Arrival]) -> Evidence:
        return replace(evidence, links={link: arrivals})

    reordered = [Arrival(id := swapped.get(a.control_id, a.control_id), bodies[id], a.at) for a in arrivals]
    again = [Arrival(one, first.body, last.began)] * (last.allowed_repeats + 1)
    planted = [
        ("lost", "a receipt", journal([id for id in evidence.receipts if id != one])),
        ("lost", "a row", loaded([id for id in rows if id != one])),
        ("lost", "a delivery", received([a for a in arrivals if a.control_id != one])),
        ("stored twice", "a receipt", journal([*evidence.receipts, one])),
        ("stored twice", "a row", loaded([*rows, one])),
        ("out of order", "two receipts", journal([swapped.get(id, id) for id in evidence.receipts])),
        ("out of order", "two deliveries", received(reordered)),
        ("repeated", "one past the bound", received(arrivals + again)),
        ("altered", "a delivery", received([replace(arrivals[0], body=b"MSH|"), *arrivals[1:]])),
        (
            "not shown",
            "a stall",
            replace(received([replace(a, at=a.at + 1e6) for a in arrivals]), complaints=[]),
        ),
        ("invented", "a delivery", received([*arrivals, Arrival("NEVER SENT", b"", last.began)])),
    ]
    return [
        f"{kind}: {what}"
        for kind, what, spoiled in planted
        if not any(violation.startswith(kind) for violation in violations(spoiled))
    ]
