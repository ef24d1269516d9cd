"""The reference of configuration keys, from `heptad json-schema`."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from program import output
from writing import Page, code, link, sentence

Schema = dict[str, Any]

INTRODUCTION = """\
Every key of `heptad.yaml`, and of the files that it includes. [The configuration file](../configuration.md) says how to write
values. `NAME` stands for a name that you choose. Unless its meaning says otherwise, a key may be left out, and a switch is `false`."""

# Definitions that stand in many places, by the word for them.
SHARED = {
    "Match": "match",
    "Tests": "condition",
    "StepKeys": "step",
    "ScriptKeys": "script",
    "Tls": "tls",
    "Auth": "auth",
    "Hours": "hours",
}
# Definitions of single values, in a user's words.
VALUES = {
    "Address": "address",
    "ByteSize": "size",
    "LocalPath": "file or folder",
    "TimeSpan": "length of time",
    "Secret": "secret text",
    "DatabaseUrl": "URL",
    "Priority": "number",
    "Zone": "time zone",
}
TYPES = {"string": "text", "integer": "number", "number": "number", "boolean": "switch", "object": "keys"}


@dataclass
class Section:
    """The keys of one mapping, under the path at which it was first met."""

    path: str
    about: str
    rows: list[tuple[str, str, str]] = field(default_factory=list)


class Keys:
    def __init__(self, root: Schema) -> None:
        self.definitions: dict[str, Schema] = root["definitions"]
        self.sections: dict[int, Section] = {}
        self.gaps: list[str] = []
        self.section(root, "")

    def section(self, schema: Schema, path: str) -> Section:
        if id(schema) in self.sections:
            return self.sections[id(schema)]
        section = self.sections[id(schema)] = Section(path, schema.get("description", ""))
        for key, value in properties(schema).items():
            inner = f"{path}.{key}".lstrip(".")
            kind = self.kind(value, inner)
            about = self.about(value)
            if not about:
                self.gaps.append(f"the key {inner} has no description; give its field a doc comment")
            meaning = [sentence(about), *self.choices(value)]
            if key in schema.get("required", []):
                meaning.insert(0, "**Required.**")
            section.rows.append((code(key), kind, " ".join(meaning)))
        for value in schema.get("patternProperties", {}).values():
            section.rows.append(
                ("A path", self.kind(value, path), "Such as `PID-3.1`, `$.ward` or `origin`.")
            )
        return section

    def name(self, schema: Schema) -> str:
        return str(schema.get("$ref", "")).rpartition("/")[2]

    def parts(self, schema: Schema) -> list[Schema]:
        """What a reference or a choice stands for."""
        if "$ref" in schema:
            return [self.definitions[self.name(schema)]]
        parts = [part for word in ("allOf", "anyOf", "oneOf") for part in schema.get(word, [])]
        return [part for part in parts if part.get("type") != ["null"]]

    def about(self, schema: Schema) -> str:
        """Its own description, or else that of the mapping that it is."""
        if "description" in schema:
            return str(schema["description"])
        parts = self.parts(schema)
        is_general = self.name(schema) in {*VALUES, *SHARED} - {"Priority", "DatabaseUrl"}
        return self.about(parts[0]) if len(parts) == 1 and not is_general else ""

    def choices(self, schema: Schema) -> list[str]:
        if "const" in schema:
            return [f"{code(schema['const'])}: {sentence(schema['description'])}"] * ("description" in schema)
        return [choice for part in self.parts(schema) for choice in self.choices(part)]

    def kind(self, schema: Schema, path: str) -> str:
        return " or ".join(self.kinds(schema, path)) or "any"

    def kinds(self, schema: Schema, path: str) -> list[str]:
        name = self.name(schema)
        if name in VALUES:
            return [VALUES[name]]
        if name in SHARED:
            self.section(self.definitions[name], SHARED[name])
            return [link(SHARED[name], SHARED[name])]
        if "const" in schema or "enum" in schema:
            return [code(str(word)) for word in schema.get("enum") or [schema["const"]]]
        if keys := properties(schema):
            first = next(iter(keys.values()))
            if first.get("type") and not self.about(first) and all(key == first for key in keys.values()):
                return [f"{self.kind(first, path)} for " + ", ".join(map(code, keys))]
            return [link("keys", self.section(schema, path).path)]
        if parts := self.parts(schema):
            found = list(dict.fromkeys(kind for part in parts for kind in self.kinds(part, path)))
            # One item may always stand for a list of it.
            return [kind for kind in found if f"list of {kind}" not in found]
        if "items" in schema:
            return [f"list of {self.kind(schema['items'], path)}"]
        if isinstance(named := schema.get("additionalProperties"), dict):
            return [f"{self.kind(named, f'{path}.NAME')} by name"]
        # The first type is the key's own. The others are what an editor's YAML may take it for.
        return [TYPES[word] for word in schema.get("type", [])[:1]]


def properties(schema: Schema) -> dict[str, Schema]:
    """With those of each choice, where a mapping has one of several keys."""
    found = dict(schema.get("properties", {}))
    for choice in schema.get("oneOf", []):
        described = {"description": choice["description"]} if "description" in choice else {}
        found.update({key: value | described for key, value in choice.get("properties", {}).items()})
    return {key: value if isinstance(value, dict) else {} for key, value in found.items()}


def page(program: Path) -> Page:
    keys = Keys(json.loads(output(program, "json-schema")))
    written = Page("Configuration keys", INTRODUCTION)
    written.gaps = keys.gaps
    is_shared = set(SHARED.values()).__contains__
    for section in sorted(keys.sections.values(), key=lambda s: (is_shared(s.path.split(".")[0]), s.path)):
        level = "###" if "." in section.path.replace(".NAME", "") else "##"
        written.add(f"{level} {code(section.path) if section.path else 'Sections'}", sentence(section.about))
        written.table(["Key", "Value", "Meaning"], section.rows)
    return written
