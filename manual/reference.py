"""Writes docs/reference from the program and its source, or checks that it is current."""

import argparse
import difflib
from pathlib import Path

import reference_commands
import reference_keys
import reference_metrics
import reference_scripts
import reference_tables
import yaml
from pages import REFERENCE, ROOT, finish


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page differs")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    notes = yaml.safe_load((ROOT / "manual/notes.yaml").read_text())
    pages = {
        "configuration.md": reference_keys.page(program),
        "commands.md": reference_commands.page(program),
        "scripts.md": reference_scripts.page(),
        "metrics.md": reference_metrics.page(notes["metrics"]),
        "tables.md": reference_tables.page(program, notes["tables"]),
    }

    faults: list[str] = []
    for name, page in pages.items():
        path = REFERENCE / name
        before = path.read_text() if path.exists() else ""
        if not arguments.check:
            path.write_text(page.text())
        elif before != page.text():
            faults += difflib.unified_diff(before.splitlines(), page.text().splitlines(), n=0, lineterm="")
            faults.append(f"{path.relative_to(ROOT)} is out of date; run `make reference`")
        faults += page.gaps
    finish(faults, "The reference is current.")


if __name__ == "__main__":
    main()
