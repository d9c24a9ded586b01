"""Finds the values that a page embeds for its scripts, however they are escaped."""

import html
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from lowtide.reading.declared import loose_json
from lowtide.reading.parsing.page import Page

_CHARACTERS_MAX = 4_000_000
_LITERAL_MAX = 20_000
_ASSIGNMENT = re.compile(
    r"""(?:window\.|window\[["']|var |let |const )([\w.$]{1,40})["'\]]*"""
    r"""\s*=\s*(?=\{\s*["'\w]|JSON\.parse\(|"\{\\"|'\{\\?")"""
)
_DOUBLE_QUOTED = re.compile(r'(?:JSON\.parse\()?("(?:[^"\\]++|\\.)*+")')
_SINGLE_QUOTED = re.compile(r"(?:JSON\.parse\()?'((?:[^'\\]++|\\.)*+)'")
_ENCODED = re.compile(r"JSON\.parse\(decodeURIComponent\(.([^\"']*+)")
_ESCAPE = re.compile(r"\\(?:x([0-7][\da-fA-F])|u(00[\da-fA-F]{2})|(['\"\\/]))")
_IN_LITERAL = re.compile(r"""("(?:[^"\\]++|\\.)*+"?)|'([^'"\\]*+)'|\b([A-Za-z_]\w*+)(?=\s*+:)""")
_ANGULAR = {"&q;": '"', "&s;": "'", "&l;": "<", "&g;": ">", "&a;": "&"}
_FLIGHT = "self.__next_f.push("
_FLIGHT_ROW = re.compile(r"(?m)^\w+:(?=[\[{].*rice)(.*)")
# Attributes in which frameworks hand a component its state.
_HOLDER_NAMES = r"data-page data-props data-react-props data-product \:product product props x-data"
_HOLDERS = ", ".join(f"[{name}*=rice]" for name in _HOLDER_NAMES.split())


def states_of(page: Page) -> Iterator[tuple[str, str, Any]]:
    """Each embedded value that mentions a price, with a name for it and a way to find it again."""
    left = _CHARACTERS_MAX
    for script in page.scripts[:500]:
        text, kind = script.text(), script.attrs.get("type") or ""
        if "ld+json" in kind or "rice" not in text or (left := left - len(text)) < 0:
            continue
        if "json" in kind:
            name = script.attrs.get("id")
            needle = name or text.strip()[:60]
            yield re.sub(r"\d+", "", name or "script"), needle, loose_json.parse(_plain(text))
        elif text.startswith(_FLIGHT):
            pushed = loose_json.listed(loose_json.first_value(text))
            for row in _FLIGHT_ROW.findall(str(pushed[-1]) if pushed else "")[:4]:
                yield "flight", _FLIGHT, loose_json.first_value(row)
        else:
            for assignment in islice(_ASSIGNMENT.finditer(text, 0, 2000), 3):
                if value := _assigned(text[assignment.end() :]):
                    yield assignment[1], assignment[0], value
                    break
    for node in page.tree.css(_HOLDERS)[:3]:
        for name, written in node.attributes.items():
            if written and written.startswith("{") and "rice" in written:
                value = _assigned(written)
                value = _untagged(value) if node.tag == "astro-island" else value
                yield name, f"{name}=", {name.rpartition("-")[2].lstrip(":"): value}


def _plain(text: str) -> str:
    """JSON whose quotes a template has escaped."""
    start = text.lstrip()[:8]
    if "&q;" in start:
        return re.sub(r"&[qslga];", lambda escape: _ANGULAR[escape[0]], text)
    return html.unescape(text) if "&quot;" in start or "&#34;" in start else text


def _assigned(code: str) -> Any:
    """The value that some JavaScript starts with: JSON, a string of it, or a plain literal."""
    if quoted := _DOUBLE_QUOTED.match(code):
        code = str(loose_json.parse(quoted[1]))
    elif quoted := _SINGLE_QUOTED.match(code):
        code = _ESCAPE.sub(_unescaped, quoted[1])
    elif quoted := _ENCODED.match(code):
        code = unquote(quoted[1])
    if (value := loose_json.first_value(code)) is not None:
        return value
    as_json = _IN_LITERAL.sub(lambda m: m[1] or f'"{m[2] or m[3] or ""}"', code[:_LITERAL_MAX])
    value = loose_json.parse(as_json)
    return value if "rice" in str(value) else None


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1] or escape[2]
    return chr(int(code, 16)) if code else escape[3]


def _untagged(value: Any, depth: int = 8) -> Any:
    """Astro writes each value as a pair of its type's number and itself."""
    if not isinstance(value, dict) or not depth:
        return value
    return {
        key: _untagged(pair[1], depth - 1)
        for key, pair in value.items()
        if isinstance(pair, list) and len(pair) == 2
    }
