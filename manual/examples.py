"""Checks the manual's YAML, JavaScript and commands against the program. Nothing is run or called."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jsonschema
import yaml
from pages import ROOT, Block, blocks, finish, line_at, place, prose, written_pages
from program import Command, commands, environment, output

# What examples name without defining it.
SITE = ROOT / "manual/site"
STARTER = ROOT / "crates/heptad/starter/heptad.yaml"
SPEC_KEYS = {"standard", "unlisted", "segments", "fields", "types"}


def variable(name: str) -> str:
    """A value of the kind that the name suggests."""
    if name == "NATS_URL":
        return "nats://nats.example.org:4222"
    if name == "ALERT_URL":
        return "https://chat.example.org/hook"
    return "postgres://heptad@db.example.org/example" if name.endswith("_URL") else "x" * 40


class Examples:
    def __init__(self, program: Path) -> None:
        self.program = program
        self.schema = json.loads(output(program, "json-schema"))
        self.validator = jsonschema.Draft7Validator(self.schema)

    def in_its_place(self, text: str) -> dict[str, str]:
        """The files that make a site of an example, which may be only a part of a section."""
        value = yaml.safe_load(text)
        if isinstance(value, list):
            return self.in_its_place("transform:\n" + text)
        keys = set(value)
        nested = textwrap.indent(textwrap.dedent(text), "    ")
        if keys <= SPEC_KEYS:
            return {"example.yaml": "specs: { example: { file: spec.yaml } }", "spec.yaml": text}
        if keys <= set(self.schema["properties"]):
            return {"example.yaml": text}
        if keys <= set(self.schema["definitions"]["Destination"]["properties"]):
            return {"example.yaml": f"destinations:\n  example:\n    link: emr\n{nested}"}
        if keys <= set(self.schema["definitions"]["Source"]["properties"]):
            return {"example.yaml": f"sources:\n  example:\n{nested}"}
        return {"example.yaml": text}

    def schema_faults(self, site: dict[str, Any]) -> Iterator[str]:
        for error in self.validator.iter_errors(site):
            cause = jsonschema.exceptions.best_match([error])
            yield f"the JSON Schema refuses {cause.json_path}: {cause.message}"

    def check(self, block: Block) -> Iterator[str]:
        if block.language == "js":
            script = "transforms: { example: [{ script: { file: example.js } }] }"
            files = {"example.yaml": script, "example.js": block.text}
        else:
            try:
                files = self.in_its_place(block.text)
            except yaml.YAMLError as fault:
                yield f"it is not YAML: {fault}"
                return
        # As an editor sees it.
        example = json.loads(json.dumps(yaml.safe_load(files["example.yaml"]), default=str))
        yield from self.schema_faults(example)
        # The walkthrough runs a block with a title, in its own site.
        if not block.title:
            yield from self.load(example, files)

    def load(self, example: dict[str, Any], files: dict[str, str]) -> Iterator[str]:
        """As an included file, beside what it does not define for itself."""
        around = yaml.safe_load((SITE / "heptad.yaml").read_text())
        for section, entries in around.items():
            around[section] = {
                name: entries[name] for name in entries if name not in example.get(section, {})
            }
        main = (
            files["example.yaml"] if "include" in example else yaml.dump(around | {"include": "example.yaml"})
        )
        names = re.findall(r"\$\{([A-Z_]+)\}", files["example.yaml"])
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(SITE, folder, dirs_exist_ok=True)
            for name, text in (files | {"heptad.yaml": main}).items():
                Path(folder, name).write_text(text)
            done = subprocess.run(
                [self.program, "check"],
                cwd=folder,
                env=environment() | {name: variable(name) for name in names},
                capture_output=True,
                text=True,
                check=False,
            )
        if done.returncode != 0:
            yield f"`heptad check` refuses it:\n{done.stdout}{done.stderr}"


def typed_commands(page: Path) -> Iterator[tuple[int, str]]:
    """What follows `heptad` in each command, with its line."""
    text = prose(page)
    for found in re.finditer(r"`heptad\s+([^`]+)`", text):
        yield line_at(text, found.start()), found[1]
    for block in blocks(page):
        if block.language in ("sh", "console"):
            for found in re.finditer(r"(?m)(?:^|\$ |&& |\$\(|^[A-Z_]+=\S+ )heptad (.*)", block.text):
                yield block.line + line_at(block.text, found.start()), found[1]


def misuse(root: Command, typed: str) -> str | None:
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", typed)
    words = re.split(r"[#|>)]|&&", unquoted)[0].split()
    command = root
    while words and words[0] in command.children:
        command = command.children[words.pop(0)]
    takes_arguments = any(option[0] in "<[" for option in command.options)
    if words and command.children and not takes_arguments and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        return f"`{command.name}` has no command `{words[0]}`"
    flags = {flag for word in words for flag in re.findall(r"^\[?(--[a-z0-9-]+)", word)}
    unknown = sorted(flags - command.flags() - {"--version"})
    return f"`{command.name}` has no option {', '.join(unknown)}" if unknown else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program.resolve()
    examples, root = Examples(program), commands(program)
    found = [block for page in written_pages() for block in blocks(page) if block.language in ("yaml", "js")]
    typed = [(place(page, line), words) for page in written_pages() for line, words in typed_commands(page)]
    faults = [f"{block.place}: {fault}" for block in found for fault in examples.check(block)]
    faults += [f"{where}: {fault}" for where, words in typed if (fault := misuse(root, words))]
    faults += [f"{STARTER}: {fault}" for fault in examples.schema_faults(yaml.safe_load(STARTER.read_text()))]
    finish(faults, f"{len(found)} examples and {len(typed)} commands fit the program.")


if __name__ == "__main__":
    main()
