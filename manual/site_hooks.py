"""What MkDocs needs to make a site of pages that are written to be read in the repository too."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parent.parent
PAGE_LINK = re.compile(r"\]\(([\w/-]+\.md)\)")
SOURCE_LINK = re.compile(r"\]\(\.\./([\w/.-]+\.(?!md\b)\w+)\)")

# The theme would break names such as `max_message_size` in the middle.
STYLE = """\
.md-grid { max-width: 76rem }
.md-typeset td:first-child code { word-break: normal }
"""


def on_config(config: MkDocsConfig) -> None:
    """Each section of the index is one of the navigation."""
    opening, *sections = (ROOT / "docs/README.md").read_text().split("\n## ")
    config.nav = [
        {"Contents": "README.md"},
        *PAGE_LINK.findall(opening),
        *({section.partition("\n")[0]: PAGE_LINK.findall(section)} for section in sections),
    ]
    config.extra_css = ["heptad.css"]


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Adds the source files that pages link to, as plain text."""
    pages = files.documentation_pages()
    for path in {path for page in pages for path in SOURCE_LINK.findall(page.content_string)}:
        if (ROOT / path).is_file():
            files.append(File.generated(config, f"source/{path}.txt", abs_src_path=str(ROOT / path)))
    files.append(File.generated(config, "heptad.css", content=STYLE))


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = SOURCE_LINK.sub(r"](source/\1.txt)", markdown)
    # In a table, GitHub needs `\|` even in code. Here the backslash would show.
    code = re.compile(r"(`+).+?\1")
    return re.sub(
        r"(?m)^\|.*", lambda row: code.sub(lambda span: span[0].replace("\\|", "|"), row[0]), markdown
    )
