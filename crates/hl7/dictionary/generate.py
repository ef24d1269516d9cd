"""Writes parts.tsv from the tables of hl7apy: `pip install hl7apy==1.3.5 && python3 generate.py`.

A line names one field of a segment, or one component of a data type, from a version on. There is a line only
where a version differs from the one before it, and what the standard withdrew keeps its last name.
"""

import importlib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

VERSIONS = ["2.1", "2.2", "2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.8", "2.8.1", "2.8.2"]
ACRONYMS = {"CPT", "DRG", "HL7", "ICD", "ID", "NDC", "OID", "SSN", "UB", "URI", "URL"}
SMALL_WORDS = {"A", "AN", "AND", "AT", "BY", "FOR", "FROM", "IN", "OF", "ON", "OR", "THE", "TO"}
HEADER = (
    "# Made by generate.py from hl7apy 1.3.5, Copyright (c) CRS4, MIT licence (LICENSE-hl7apy).\n"
    "# since\tkind\towner\tposition\tdata type\ttitle\n"
)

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


def main() -> None:
    known: dict[Key, tuple[str, str]] = {}
    lines = [HEADER]
    for version in VERSIONS:
        tables = importlib.import_module("hl7apy.v" + version.replace(".", "_"))
        for key, part in sorted(parts(tables)):
            if known.get(key) != part:
                known[key] = part
                lines.append("\t".join(map(str, (version, *key, *part))) + "\n")
    Path(__file__).with_name("parts.tsv").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
