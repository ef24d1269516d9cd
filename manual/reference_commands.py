"""The reference of commands, from `--help`."""

import re
from pathlib import Path

from program import commands
from writing import Page, code, link, sentence

INTRODUCTION = """\
Every command, as `heptad COMMAND --help` gives it. Square brackets mark what may be left out, and `...` what may be repeated. A
command exits with 1 when it fails, and with 2 when it was typed wrongly. One that is *offline* needs no running engine."""


def meaning(description: str) -> str:
    """With what the help adds in brackets as sentences of their own."""
    first, *notes = re.split(r"\s*\[(?=(?:default|env|possible values|aliases): )", description)
    notes = [note[0].upper() + note[1:].rstrip("=]") for note in notes]
    return " ".join(sentence(part.replace("Env: ", "Or set ")) for part in [first, *notes]).strip()


def page(program: Path) -> Page:
    root = commands(program)
    written = Page("Commands", INTRODUCTION)
    written.table(
        ["Command", "Does"],
        [(link(code(name), child.name), sentence(child.about)) for name, child in root.children.items()],
    )
    written.table(
        ["Option of every command", "Meaning"],
        [(code(option), meaning(about)) for option, about in root.common_options.items()],
    )
    for command in list(root.walk())[1:]:
        usage = "\n".join(command.usage)
        heading = f"{'#' * min(len(command.words) + 1, 3)} {command.name}"
        written.add(heading, sentence(command.about), f"```text\n{usage}\n```")
        written.table(
            ["Argument or option", "Meaning"],
            [(code(option), meaning(about)) for option, about in command.options.items()],
        )
        written.gaps += [
            f"{option} of `{command.name}` has no description; give its field a doc comment"
            for option, about in command.options.items()
            if not about or about.startswith("[")
        ]
    return written
