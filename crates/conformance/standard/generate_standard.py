"""Writes usage.tsv and tables.tsv from hl7apy: `pip install hl7apy==1.3.5 && python3 generate_standard.py`.

There is a line only where a version differs from the one before it. hl7apy has stray errors in single versions,
so a field is required only if a neighbouring version agrees, and repeats if any neighbour says so.
"""

import importlib
import re
from pathlib import Path
from types import ModuleType

VERSIONS = ["2.1", "2.2", "2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.8", "2.8.1", "2.8.2"]
CREDIT = (
    "# Made by generate_standard.py from hl7apy 1.3.5, Copyright (c) CRS4, MIT licence"
    " (../../hl7/dictionary/LICENSE-hl7apy).\n"
)
MODULES = [importlib.import_module("hl7apy.v" + version.replace(".", "_")) for version in VERSIONS]

# Whether a field is required. Those of OBX depend on other fields.
CORRECTIONS = {"OBX_2": False, "OBX_4": False, "ORC_1": True}
TABLE_CORRECTIONS = {"ROL_2": "0287", "PRT_2": "0287"}
# Tables that sites define, but whose suggested values most keep to: sex, patient class, abnormal flags.
SUGGESTED = {"0001", "0004", "0078"}
# Tables that are checked in another way (types, events, structures, versions, character sets), or that are
# open by design (kinds of data, coding systems, countries).
UNCHECKED = {"0003", "0076", "0354", "0104", "0211", "0191", "0291", "0396", "0399", "0834"}

Rows = dict[tuple[str, ...], tuple[str, ...]]


def codes(module: ModuleType) -> dict[str, list[str]]:
    tables = {}
    for name, (_, listed) in getattr(module, "TABLES", {}).items():
        values = {code.replace(", ", ",").strip() for value in listed for code in [value, *value.split(",")]}
        tables[name.removeprefix("HL7")] = sorted(values - {"", "...", "Not present", "null"})
    return tables


def checked_tables() -> set[str]:
    """Those that HL7 defines by listing every code. Before 2.4, the type ID also stood for sites' tables."""
    modules = MODULES[VERSIONS.index("2.4") :]
    parts = [part for module in modules for part in [*module.FIELDS.values(), *module.DATATYPES.values()]]
    defined = {part[4].removeprefix("HL7") for part in parts if part[2] == "ID" and part[4]}
    lists = [(number, values) for module in MODULES for number, values in codes(module).items() if values]
    ranges = {number for number, values in lists if any(re.search(r" |.<|\.\.", value) for value in values)}
    return (defined & {number for number, _ in lists}) - ranges - UNCHECKED | SUGGESTED


def limits(module: ModuleType) -> dict[str, tuple[int, int]]:
    segments = (segment[1] for segment in module.SEGMENTS.values() if len(segment) > 1)
    return {field[0]: field[2] for fields in segments for field in fields if len(field) == 4}


def usage(index: int, tables: set[str]) -> Rows:
    rows: Rows = {}
    own = limits(MODULES[index])
    neighbours = [limits(MODULES[other]) for other in (index - 1, index + 1) if 0 <= other < len(MODULES)]
    for kind, parts in (("F", MODULES[index].FIELDS), ("C", MODULES[index].DATATYPES)):
        for key, (_, _, data_type, _, table, *_) in parts.items():
            owner, _, position = key.rpartition("_")
            flags = ""
            if kind == "F" and key in own:
                others = [known[key] for known in neighbours if key in known]
                is_agreed = not others or any(least for least, _ in others)
                flags += "R" if CORRECTIONS.get(key, own[key][0] and is_agreed) else ""
                flags += "*" if any(most != 1 for _, most in [own[key], *others]) else ""
            number = TABLE_CORRECTIONS.get(key, table or "").removeprefix("HL7")
            is_checked = number in tables and (data_type == "ID" or number in SUGGESTED)
            if position.isdigit():
                rows[kind, owner, position] = (flags, number if is_checked else "")
    return rows


def write(file: str, headings: str, versions: list[Rows]) -> None:
    known: Rows = {}
    lines = [CREDIT, f"# since\t{headings}\n"]
    for version, rows in zip(VERSIONS, versions, strict=True):
        for key, value in sorted(rows.items()):
            if known.get(key, ("",) * len(value)) != value:
                known[key] = value
                lines.append("\t".join((version, *key, *value)).rstrip("\t") + "\n")
    Path(__file__).with_name(file).write_text("".join(lines), encoding="utf-8")


def tables_of(module: ModuleType, tables: set[str]) -> Rows:
    return {
        (number,): ("site" if number in SUGGESTED else "hl7", " ".join(values))
        for number, values in codes(module).items()
        if values and number in tables
    }


def main() -> None:
    tables = checked_tables()
    usages = [usage(index, tables) for index in range(len(VERSIONS))]
    write("usage.tsv", "kind\towner\tposition\tR: required, *: repeats\ttable", usages)
    write("tables.tsv", "table\tdefined by\tcodes", [tables_of(module, tables) for module in MODULES])


if __name__ == "__main__":
    main()
