"""The reference of what scripts can call, from the declarations that `heptad script-types` writes."""

import re
from collections.abc import Iterator

from pages import ROOT
from writing import Page, code, link, sentence

DECLARATIONS = ROOT / "crates/script/js/heptad.d.ts"

INTRODUCTION = """\
Everything that a [script](../scripts.md) can call, beside JavaScript itself. The notation is TypeScript's. In
`get(path: string): string`, a type follows each colon, and the last is that of the result. A `?` marks what may be left out, and
`this` is the object itself, so that calls can be chained. Imported scripts also have [Mirth's names](../mirth.md)."""


def statements(source: str) -> Iterator[tuple[str, str]]:
    """Each declaration, or each member of one, with the comment before it."""
    comment, text, depth = "", "", 0
    for piece in re.findall(r"/\*\*.*?\*/|//[^\n]*|.", source, re.DOTALL):
        if piece.startswith("/**") and depth == 0:
            comment = piece[3:-2]
        elif not piece.startswith("//"):
            text += piece
            depth += {"{": 1, "(": 1, "}": -1, ")": -1}.get(piece, 0)
            if depth == 0 and (piece == ";" or piece == "}" and text.strip().startswith("interface")):
                yield comment, text.strip().rstrip(";")
                comment, text = "", ""


def signature(text: str) -> str:
    return code(re.sub(r"\(\s+|,\s+\)", lambda found: found[0].strip(", \n"), " ".join(text.split())))


def page() -> Page:
    written = Page("Script functions", INTRODUCTION)

    def rows(found: list[tuple[str, str]]) -> list[tuple[str, str]]:
        for comment, text in found:
            if not comment:
                written.gaps.append(f"{signature(text)} has no comment in {DECLARATIONS.relative_to(ROOT)}")
        return [(signature(text), sentence(comment)) for comment, text in found]

    values, aliases, objects = [], [], []
    for comment, text in statements(DECLARATIONS.read_text()):
        text = text.removeprefix("declare ")
        if found := re.fullmatch(r"(?:interface|const) (\w+):?(?: extends (\w+))? \{(.*)\}", text, re.DOTALL):
            objects.append((comment, *found.groups()))
        elif text.startswith("type "):
            aliases.append((comment, text.removeprefix("type ")))
        else:
            values.append((comment, text.split(" ", 1)[1]))

    written.add("## Functions and variables")
    written.table(["Name", "Meaning"], rows(values))
    for comment, name, parent, members in objects:
        inherited = parent and f"It also has everything of {link(parent, parent)}."
        written.add(f"## {name}", " ".join(filter(None, [sentence(comment), inherited])))
        written.table(["Member", "Meaning"], rows(list(statements(members.rstrip().rstrip(";") + ";"))))
    written.add("## Other types")
    written.table(["Type", "Meaning"], rows(aliases))
    return written
