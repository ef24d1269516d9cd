"""The reference of metrics, from their definitions in the source. Their labels are in the notes."""

import re
from collections.abc import Iterator

from pages import ROOT
from writing import Page, code, sentence

INTRODUCTION = """\
Every metric that the engine exports. [Metrics, traces and logs](../telemetry.md) says how to turn them on. Those that start with
`messaging.` follow OpenTelemetry's semantic conventions, and the streams are those of the [architecture](../architecture.md)."""

TEXT = r'"([^"]*)"'
NAME = r'"((?:heptad|messaging)\.[a-z_.]+)"'
BY_HELPER = re.compile(rf"(counter|histogram|gauge|Gauge::new|observe)\(\s*{NAME},\s*{TEXT},\s*{TEXT}")
BY_BUILDER = re.compile(
    rf"_(counter|histogram|gauge)\({NAME}\)\s*\.with_description\({TEXT}\)\s*\.with_unit\({TEXT}\)"
)
SUFFIXES = {"s": "_seconds", "By": "_bytes"}


def definitions() -> Iterator[tuple[str, str, str, str]]:
    """Name, kind, unit and description."""
    for file in [*ROOT.glob("crates/*/src/**/*.rs"), *ROOT.glob("services/*/src/**/*.rs")]:
        source = file.read_text()
        for maker, name, unit, about in BY_HELPER.findall(source):
            yield name, maker if maker in ("counter", "histogram") else "gauge", unit, about
        for kind, name, about, unit in BY_BUILDER.findall(source):
            yield name, kind, unit, about


def page(notes: dict[str, dict[str, str]]) -> Page:
    written = Page("Metrics", INTRODUCTION)
    metrics = sorted(definitions())
    rows = []
    for name, kind, unit, about in metrics:
        note = notes.get(name, {})
        in_prometheus = name.replace(".", "_") + SUFFIXES.get(unit, "") + "_total" * (kind == "counter")
        labels = ", ".join(map(code, note.get("labels", "").split()))
        rows.append(
            (f"{code(name)}<br>{code(in_prometheus)}", kind, labels, sentence(note.get("about", about)))
        )
    written.table(["Name, and name in Prometheus", "Kind", "Labels", "Meaning"], rows)

    names = {name for name, *_ in metrics}
    written.gaps += [
        f"give the labels of the metric {name} in manual/notes.yaml" for name in names - {*notes}
    ]
    written.gaps += [f"manual/notes.yaml has the metric {name}, which is gone" for name in {*notes} - names]
    return written
