"""A page of the reference, as it is put together."""

import re
from collections.abc import Iterable, Sequence

NOTICE = "<!-- Written by `make reference`. Change the code or manual/notes.yaml, and not this page. -->"


class Page:
    def __init__(self, title: str, introduction: str) -> None:
        self._parts = [f"# {title}", NOTICE, introduction]
        # What the code or the notes fail to describe.
        self.gaps: list[str] = []

    def add(self, *paragraphs: str) -> None:
        self._parts.extend(filter(None, paragraphs))

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        lines = [_row(row) for row in rows]
        if lines:
            self.add("\n".join([_row(headings), "|---" * len(headings) + "|", *lines]))

    def text(self) -> str:
        return "\n\n".join(self._parts) + "\n"


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def code(text: str) -> str:
    return f"`` {text} ``" if "`" in text else f"`{text}`"


def sentence(text: str) -> str:
    """A description from the code, with a full stop, and with nothing that Markdown would take for its own."""
    text = " ".join(text.split())
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"([\\*\[\]])", r"\\\1", piece).replace("<", "&lt;") for piece in pieces[::2]]
    return "".join(pieces) + ("." if text and text[-1] not in ".?" else "")


def link(text: str, heading: str) -> str:
    """To a heading of the same page."""
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{text}](#{anchor})"
