"""JSON, with one line for each row of a table, so that large reports stay quick and diff well."""

from __future__ import annotations

import json
from typing import Any, Protocol

from label_audit.reporters import View

_ONE_LINE_EACH = ("labels", "files", "locations", "skipped", "results")


class Document(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def render(result: Document, view: View) -> str:
    return dumps(result.to_dict()) + "\n"


def dumps(value: Any, indent: str = "", key: str = "") -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value:
        members = (f"{json.dumps(k)}: {dumps(v, inner, k)}" for k, v in value.items())
        return f"{{\n{inner}" + f",\n{inner}".join(members) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        rows = map(json.dumps, value) if key in _ONE_LINE_EACH else (dumps(v, inner) for v in value)
        return f"[\n{inner}" + f",\n{inner}".join(rows) + f"\n{indent}]"
    return json.dumps(value)
