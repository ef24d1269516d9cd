"""Checks Bundles with fhir.resources, whose R4B models of these resources are those of R4.

python validate_fhir.py FILE...

A FILE is one record's export or, if its name ends in .ndjson, a transaction on each line.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fhir.resources.R4B.bundle import Bundle

Json = dict[str, Any]

# Required bindings of CodeableConcepts, and of codes whose values the library lists only in part.
BINDINGS = {
    ("AllergyIntolerance", "clinicalStatus"): "active inactive resolved",
    (
        "AllergyIntolerance",
        "verificationStatus",
    ): "unconfirmed confirmed refuted entered-in-error",
    (
        "Condition",
        "clinicalStatus",
    ): "active recurrence relapse inactive remission resolved",
    (
        "Condition",
        "verificationStatus",
    ): "unconfirmed provisional differential confirmed refuted entered-in-error",
    ("DiagnosticReport", "status"): (
        "registered partial preliminary final amended corrected appended cancelled entered-in-error unknown"
    ),
    (
        "Encounter",
        "status",
    ): "planned arrived triaged in-progress onleave finished cancelled entered-in-error unknown",
    (
        "Observation",
        "status",
    ): "registered preliminary final amended corrected cancelled entered-in-error unknown",
}


def check_codes(model: Any) -> None:
    """The library lists the codes that an element may have, and leaves it to us to compare."""
    for name, field in getattr(type(model), "model_fields", {}).items():
        value = getattr(model, name)
        if value is None:
            continue
        allowed = (field.json_schema_extra or {}).get("enum_values", ["+"])
        if binding := BINDINGS.get((type(model).__name__, name)):
            allowed = binding.split()
            value = value if isinstance(value, str) else value.coding[0].code
        for item in value if isinstance(value, list) else [value]:
            assert item is None or "+" in allowed or item in allowed, f"{name} is {item}"
            check_codes(item)


def walk(value: object) -> Iterator[object]:
    yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from walk(member)


def check_record(content: Json) -> None:
    patient, *documents = content["entry"]
    assert documents, "the record has no documents"
    for resource in (document["resource"] for document in documents):
        assert resource.get("subject", resource.get("patient"))["reference"] == patient["fullUrl"]


def check_request(request: Json, resource: Json) -> None:
    """Sent again, the request must find the resource that it made."""
    kind = resource["resourceType"]
    if kind in ("MessageHeader", "Provenance"):
        assert request == {"method": "PUT", "url": f"{kind}/{resource['id']}"}
        return
    is_put = request["method"] == "PUT"
    search = request["url"].removeprefix(f"{kind}?") if is_put else request["ifNoneExist"]
    own = [f"identifier={each.get('system')}|{each.get('value')}" for each in resource["identifier"]]
    assert unquote(search).replace("\\", "") in [each.replace("\\", "") for each in own], (
        f"{search} finds nothing"
    )


def check_transaction(content: Json) -> None:
    assert content["type"] == "transaction"
    urls = {entry["fullUrl"] for entry in content["entry"]}
    assert len(urls) == len(content["entry"]), "a resource is there twice"
    for entry in content["entry"]:
        check_request(entry["request"], entry["resource"])
    for element in walk(content):
        if isinstance(element, dict) and "reference" in element:
            assert element["reference"] in urls, f"{element} does not resolve"


def check(text: str) -> Json:
    content: Json = json.loads(text)
    assert all(element not in (None, "", [], {}) for element in walk(content)), "FHIR allows no empty element"
    check_codes(Bundle.model_validate(content))
    return content


for path in map(Path, sys.argv[1:]):
    if path.suffix != ".ndjson":
        check_record(check(path.read_text(encoding="utf-8")))
        continue
    with path.open(encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            try:
                check_transaction(check(line))
            except (AssertionError, ValueError) as error:
                sys.exit(f"{path.name}, line {number}: {error}")
