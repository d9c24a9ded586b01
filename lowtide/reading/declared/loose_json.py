"""JSON as shops write it: with trailing commas, comments, raw line breaks and text after it."""

import json
import re
from typing import Any

import msgspec

JSON_CHARACTERS_MAX = 3_000_000

_LENIENT = json.JSONDecoder(strict=False)
_START = re.compile(r"[\[{]")
_SLIP = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|/\*.*?(?:\*/|\Z)|//[^\n]*+|,(?=\s*+[\]},])', re.DOTALL)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_BAD_ESCAPE = re.compile(r'(\\["\\/bfnrtu])|\\')


def parse(text: str) -> Any:
    """The first object or array in the text, or None."""
    if len(text) > JSON_CHARACTERS_MAX:
        return None
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        text = text.replace("<![CDATA[", "")
    if (value := first_value(text)) is None and len(text) < JSON_CHARACTERS_MAX // 10:
        value = first_value(_BAD_ESCAPE.sub(r"\1", _SLIP.sub(r"\1", text)))
    return value


def first_value(text: str, position: int = 0) -> Any:
    """The object or array that starts at or after a position, whatever follows it."""
    start = _START.search(text, position)
    if start is None:
        return None
    try:
        value, end = _LENIENT.raw_decode(text, start.start())
        if _SURROGATE.search(text, start.start(), end):
            # Half an emoji, left by a shop that cut a text short, could not be stored or printed.
            return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        return value
    except (ValueError, RecursionError):
        return None


def records(value: object, most: int | None = None) -> list[dict[str, Any]]:
    """The objects among a property's first values."""
    return [each for each in listed(value)[:most] if isinstance(each, dict)]


def listed(value: object) -> list[Any]:
    """Vocabularies allow one value or a list wherever they allow either."""
    return value if isinstance(value, list) else [] if value is None else [value]
