"""Writes parts.tsv and structures.tsv from hl7apy: `pip install hl7apy==1.3.5 && python3 generate.py`.

A line gives one field of a segment, one component of a data type or one message structure, from a version on.
There is a line only where a version differs from the one before it, and what the standard withdrew stays.
"""

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

VERSIONS = ["2.1", "2.2", "2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.8", "2.8.1", "2.8.2"]
ACRONYMS = {"CPT", "DRG", "HL7", "ICD", "ID", "NDC", "OID", "SSN", "UB", "URI", "URL"}
SMALL_WORDS = {"A", "AN", "AND", "AT", "BY", "FOR", "FROM", "IN", "OF", "ON", "OR", "THE", "TO"}
CREDIT = "# Made by generate.py from hl7apy 1.3.5, Copyright (c) CRS4, MIT licence (LICENSE-hl7apy).\n"

Key = tuple[str, str, int]


def title(name: str, owner: str) -> str:
    """MOTHER_S_MAIDEN_NAME becomes Mother's Maiden Name."""

    def spell(index: int, word: str) -> str:
        if word in ACRONYMS or word == owner:
            return word
        return word.lower() if index > 0 and word in SMALL_WORDS else word.capitalize()

    words = " ".join(spell(index, word) for index, word in enumerate(name.split("_")) if word)
    return words.replace(" S ", "'s ").replace("Date Time", "Date/Time").replace(" E G ", " e.g. ")


def parts(tables: ModuleType) -> Iterator[tuple[Key, tuple[str, str]]]:
    for kind, table in (("F", tables.FIELDS), ("C", tables.DATATYPES)):
        for key, (_, _, data_type, name, *_) in table.items():
            owner, _, position = key.rpartition("_")
            if position.isdigit() and name and data_type and data_type != "WD":
                yield (kind, owner, int(position)), (data_type, title(name, owner))


def syntax(group: Any) -> str:
    """The members of a group, in the notation that src/structure/syntax.rs reads."""
    words = []
    for name, inner, (least, most), kind in group[1]:
        opening = "<" if kind == "GRP" and inner[0] == "choice" else "("
        prior = "!" if "PRIOR_RESULT" in name else ""
        word = f"{opening}{prior} {syntax(inner)} )" if kind == "GRP" else name
        words.append(word + {(0, True): "?", (0, False): "*", (1, False): "+"}.get((least, most == 1), ""))
    return " ".join(words)


def structures(tables: ModuleType) -> Iterator[tuple[tuple[str], tuple[str]]]:
    for name, structure in tables.MESSAGES.items():
        if name.isupper():
            yield (name,), (syntax(structure),)


def write(file: str, headings: str, rows: Callable[[ModuleType], Iterator[Any]], first: str) -> None:
    known: dict[Any, Any] = {}
    lines = [CREDIT, f"# since\t{headings}\n"]
    for version in VERSIONS[VERSIONS.index(first) :]:
        for key, value in sorted(rows(importlib.import_module("hl7apy.v" + version.replace(".", "_")))):
            if known.get(key) != value:
                known[key] = value
                lines.append("\t".join(map(str, (version, *key, *value))) + "\n")
    Path(__file__).with_name(file).write_text("".join(lines), encoding="utf-8")


def main() -> None:
    write("parts.tsv", "kind\towner\tposition\tdata type\ttitle", parts, first="2.1")
    write("structures.tsv", "structure\tsyntax", structures, first="2.3")


if __name__ == "__main__":
    main()
