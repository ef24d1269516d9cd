"""Checks the links that MkDocs does not see: those of the pages beside docs/, and pages that code names."""

import argparse
import re
from pathlib import Path

from pages import DOCS, ROOT, finish, line_at, place, prose

CODE = ("crates", "services", "proto", "deploy", "helm", "integration-tests", "manual")
SUFFIXES = {".rs", ".js", ".py", ".sh", ".yaml", ".proto", ".md"}


def fault(site: Path, target: str) -> str | None:
    name, _, anchor = target.partition("#")
    path = ROOT / name
    if not path.exists():
        return f"there is no {name}"
    if anchor and path.is_relative_to(DOCS):
        page = path.relative_to(DOCS).with_suffix(".html")
        if f'id="{anchor}"' not in (site / str(page).replace("README", "index")).read_text():
            return f"{name} has no heading for #{anchor}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="the built site, which has each page's anchors")
    site = parser.parse_args().site
    code = [file for folder in CODE for file in (ROOT / folder).rglob("*") if file.suffix in SUFFIXES]
    searches = [
        *((page, prose(page), r"\]\((?!\w+:|#)([^)]+)\)") for page in ROOT.glob("*.md")),
        *(
            (file, file.read_text(), r"\b(docs/[\w/-]+\.md(?:#[\w-]+)?)")
            for file in [ROOT / "Makefile", *code]
        ),
    ]
    faults = [
        f"{place(file, line_at(text, found.start()))}: {cause}"
        for file, text, pattern in searches
        for found in re.finditer(pattern, text)
        if (cause := fault(site, found[1]))
    ]
    finish(faults, "Every link leads somewhere.")


if __name__ == "__main__":
    main()
