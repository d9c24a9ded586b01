"""Errors in words that a person can act on: no regular expression, errno or name of a type."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Meta


class UserError(Exception):
    """Something a person can put right. Its text is one clear line, shown with no traceback."""


_PATTERNS: dict[str, str] = {}
_KINDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "decimal": "a plain number such as 1250 or 1.27",
    "bool": "true or false",
    "array": "a list",
    "object": "a set of named fields",
    "datetime": "a time such as 2027-01-31T09:00:00Z",
    "date": "a date such as 2027-01-31",
    "time": "a time of day such as 09:00",
    "null": "null",
}
_BOUNDS = {">=": "at least", "<=": "at most", ">": "more than", "<": "less than"}


def matching(pattern: str, words: str) -> Meta:
    """A constraint on text, which is refused as "must be `words`" if it does not match."""
    _PATTERNS[repr(pattern)] = words
    return Meta(pattern=pattern)


@contextmanager
def naming(what: str) -> Iterator[None]:
    """Says what a ValueError is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None


def explain(error: BaseException) -> str:
    """Why a file, a connection or the like failed."""
    if isinstance(error, UnicodeDecodeError):
        return f"it is not {error.encoding.upper()} text"
    if isinstance(error, OSError) and type(error).__module__ == "builtins" and error.errno:
        return os.strerror(error.errno)  # asyncio puts addresses where the reason should be
    fallback = "it timed out" if isinstance(error, TimeoutError) else "no reason was given"
    text = getattr(error, "strerror", None) or str(error) or fallback
    return re.sub(r"\[(Errno -?\d+|SSL: \w+)\] | \(_ssl\.c:\d+\)", "", text)


def explain_invalid(error: Exception) -> str:
    """Rewords msgspec's ValidationError, which has only its text to go by."""
    text, path = str(error), ""
    if found := re.fullmatch(r"(.*) - at (?:`key` in )?`\$\.?(.*)`", text, re.DOTALL):
        text, path = found[1], found[2].replace("[...]", "")
    if found := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", text):
        fault = "is not a known name" if found[1] == "contains unknown" else "is required"
        return f"`{path}{'.' if path else ''}{found[2]}` {fault}"
    if demand := _demand(text):
        return f"`{path}` {demand}" if path else f"it {demand}"
    return f"`{path}`: {text}" if path else text


def _demand(text: str) -> str | None:
    """None for a message of Lowtide's own, which is in plain words already."""
    if found := re.fullmatch(r"Expected `str` matching regex (.*)", text):
        return f"must be {_PATTERNS.get(found[1], 'written another way')}"
    if found := re.fullmatch(r"Expected `(\w+)` (of length )?([<>]=?) (\S+)", text):
        kind, length, bound, limit = found.groups()
        amount = f"{_BOUNDS[bound]} {float(limit):,.10f}".rstrip("0").rstrip(".")
        one, many = ("character", "characters") if kind == "str" else ("entry", "entries")
        return (
            f"must have {amount} {one if limit == '1' else many}" if length else f"must be {amount}"
        )
    if re.match(r"Expected `\w+` with a timezone", text):
        return "must have a time zone, as in 2027-01-31T09:00:00Z"
    if found := re.match(
        r"Expected `([\w |]+)`|Invalid (?:RFC3339 encoded )?(date\w*|decimal)", text
    ):
        kinds = (_KINDS.get(kind, "another value") for kind in (found[1] or found[2]).split(" | "))
        return f"must be {' or '.join(kinds)}"
    if found := re.fullmatch(r"Invalid (?:enum )?value (.*)", text):
        return f"cannot be {found[1]}"
    return "is out of range" if re.search(r"^(Number|Integer value) out of range", text) else None
