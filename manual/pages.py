"""The manual's pages, and the fenced blocks in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference"

FENCE = re.compile(r'^```(\w*)(?: title="([^"]*)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    title: str
    text: str

    @property
    def place(self) -> str:
        return place(self.page, self.line)


def place(page: Path, line: int) -> str:
    return f"{page.relative_to(ROOT)}:{line}"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def written_pages() -> list[Path]:
    """Every page but the generated ones."""
    return sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md")])


def blocks(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(page, line_at(text, found.start()), found[1], found[2] or "", found[3])
        for found in FENCE.finditer(text)
    ]


def prose(page: Path) -> str:
    """The page with its blocks blanked, so that lines keep their numbers."""
    return FENCE.sub(lambda found: "\n" * found[0].count("\n"), page.read_text())


def finish(faults: list[str], success: str) -> None:
    if faults:
        raise SystemExit("\n".join(faults))
    print(success)
