"""Checks Bundles with fhir.resources, whose R4B models of these resources are those of R4.

python validate_fhir.py BUNDLE.json...
"""

import json
import sys
from pathlib import Path
from typing import Any

from fhir.resources.R4B.bundle import Bundle


def check_codes(model: Any) -> None:
    """The library lists the codes that an element may have, and leaves it to us to compare."""
    for name, field in getattr(type(model), "model_fields", {}).items():
        value = getattr(model, name)
        allowed = (field.json_schema_extra or {}).get("enum_values", ["+"])
        for item in value if isinstance(value, list) else [value]:
            assert item is None or "+" in allowed or item in allowed, f"{name} is {item}"
            check_codes(item)


def check_filled(value: object) -> None:
    assert value not in (None, "", [], {}), "FHIR allows no empty element"
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        check_filled(member)


for path in sys.argv[1:]:
    content = json.loads(Path(path).read_text(encoding="utf-8"))
    check_filled(content)
    check_codes(Bundle.model_validate(content))
    patient, *documents = content["entry"]
    assert documents, f"{path} has no documents"
    for resource in (document["resource"] for document in documents):
        assert resource.get("subject", resource.get("patient"))["reference"] == patient["fullUrl"]
