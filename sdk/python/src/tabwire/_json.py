"""Reads JSON of any shape without raising. What has another shape is read as empty."""

import json
from typing import Any


def parse_object(text: bytes) -> dict[str, Any]:
    try:
        return as_object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else []
