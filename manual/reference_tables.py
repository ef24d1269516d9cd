"""The reference of tables, from the database of a new engine. Meanings come from the notes, or else from SQL comments."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from program import Engine, Failure, eventually, output
from writing import Page, code, sentence

INTRODUCTION = """\
Every table, view and SQL function of a new engine. [Tables](../tables.md) explains how to use them. Names that start with `HL7_` are
those of the default schema; another schema has the same, with its own prefix. Any letter case works."""

RELATIONS = """
SELECT relname AS name, obj_description(class.oid) AS about,
    json_agg(json_build_array(attname, format_type(atttypid, NULL), col_description(class.oid, attnum))
             ORDER BY attnum) AS columns
FROM pg_class class JOIN pg_attribute ON attrelid = class.oid AND attnum > 0 AND NOT attisdropped
WHERE relnamespace = current_schema::regnamespace AND relkind IN ('r', 'p', 'v') AND NOT relispartition
GROUP BY class.oid ORDER BY relname
"""
FUNCTIONS = """
SELECT proname AS name, pg_get_function_arguments(oid) AS arguments, pg_get_function_result(oid) AS result,
    obj_description(oid) AS about
FROM pg_proc WHERE pronamespace = current_schema::regnamespace AND proname LIKE 'hl7%' ORDER BY proname
"""
COLUMNS_OF_PID = """\
SELECT attname, col_description(attrelid, attnum) FROM pg_attribute
WHERE attrelid = 'HL7_Segment_PID_A'::regclass AND attnum > 0 ORDER BY attnum;"""

Rows = list[dict[str, Any]]


def catalogue(program: Path) -> tuple[Rows, Rows]:
    with tempfile.TemporaryDirectory() as folder:
        site = Path(folder)
        (site / "heptad.yaml").write_text("sources: { manual: {} }\n")
        engine = Engine(program, site, site / "log")

        def has_tables() -> None:
            if "made the tables of schema HL7" not in engine.log():
                raise Failure(f"the engine made no tables:\n{engine.log()}")

        try:
            engine.wait_until_ready()
            eventually(has_tables)
            relations = json.loads(output(program, "sql", "--json", RELATIONS, folder=site))
            return relations, json.loads(output(program, "sql", "--json", FUNCTIONS, folder=site))
        finally:
            engine.stop()


def short(sql: str) -> str:
    return sql.replace("timestamp with time zone", "timestamptz").replace("::text", "")


def describe(written: Page, name: str, relation: dict[str, Any], note: dict[str, Any]) -> None:
    written.add(f"## {name}", sentence(note.get("about") or relation["about"] or ""))
    spelled = {column.lower(): column for column in note["columns"]}
    own = note.get("own", "").lower().split()
    rows = []
    for column, kind, comment in relation["columns"]:
        about = note["columns"].get(spelled.get(column)) or comment
        if about:
            rows.append((code(spelled.get(column, column)), short(kind), sentence(about)))
        elif column not in own:
            written.gaps.append(f"describe the column {name}.{column} in manual/notes.yaml")
    written.table(["Column", "Type", "Holds"], rows)
    if own:
        written.add(f"The engine uses these for itself: {', '.join(map(code, note['own'].split()))}.")
    gone = {*spelled, *own} - {column for column, *_ in relation["columns"]}
    written.gaps += [f"manual/notes.yaml has the column {name}.{column}, which is gone" for column in gone]


def page(program: Path, notes: dict[str, dict[str, Any]]) -> Page:
    found, functions = catalogue(program)
    relations = {relation["name"]: relation for relation in found}
    written = Page("Tables and SQL functions", INTRODUCTION)
    for name, note in notes.items():
        describe(written, name, relations.pop(name.lower()), note)

    segments: dict[str, list[str]] = {}
    for name in list(relations):
        if parts := re.fullmatch(r"hl7_segment_(\w+)_([a-z])", name):
            segment = parts[1].upper()
            table = f"HL7_Segment_{segment}_{parts[2].upper()}"
            segments.setdefault(segment, []).append(f"{code(table)} ({len(relations.pop(name)['columns'])})")
            relations.pop(f"hl7_{parts[1]}", None)
    written.add(
        "## Segment tables", "These are there from the start. Others appear with their first message."
    )
    written.table(
        ["Segment", "Tables, with their number of columns", "View with named columns"],
        [(segment, ", ".join(tables), code(f"HL7_{segment}")) for segment, tables in segments.items()],
    )
    written.add(
        "Each has `MessageID`, and `IDX`, which is the manifest's `SegmentIDX`. This lists a table's columns, "
        "with HL7's name for each:",
        f"```sql\n{COLUMNS_OF_PID}\n```",
        "## Functions",
    )
    written.table(
        ["Function", "Gives", "Meaning"],
        [
            (
                code(short(f"{row['name']}({row['arguments']})")),
                short(row["result"]),
                sentence(row["about"] or ""),
            )
            for row in functions
        ],
    )
    written.add(
        "## The engine's own tables",
        "These may change between releases. Do not write to them, or build on them.",
        ", ".join(map(code, relations)) + ".",
    )
    return written
