"""What is left of markup without the parts that cannot bear on a price or on stock.

Tags stay, so a change of class alone is noticed. So do amounts, and words that may label one or
tell of stock. Tokens, comments, scripts, counts and other sentences go.
"""

import re
from html import unescape

from lowtide.reading.amounts import amounts_in, tidy
from lowtide.reading.currencies import ANY_MARKET
from lowtide.reading.words import ABOUT_STOCK, ANY_AFTER, ANY_BEFORE, PAGE, fold

_NUMBER_LENGTH_MAX = 12  # a text this short may be a bare amount, or the cents of one
_LABEL_LENGTH_MAX = 30
_NOTICE_LENGTH_MAX = 100
_TEXT_LENGTH_MAX = 200  # the reader takes nothing from a longer one
_TEXT_BYTES_MAX = 8_000
_TIDIED_BYTES_MAX = 20_000  # a longer script costs more to tidy than to compare as it is

# An attribute that is one long run of letters and digits: a CSRF token, a nonce, a request's id.
_TOKEN = re.compile(rb'="(?=[\w+/=-]{16})(?<!class=")(?<! id=")(?=[\w+/=-]*?\d)[\w+/=-]++"')
_UNSEEN = re.compile(rb"<(?:!--[^<>]*+>|(script|style)\b[^<]*+(?:<(?!/?\1)[^<]*+)*+</\1>)")
_TEXT = re.compile(rb">\s*+([^<>]++)(?=<)")
_LONG_OR_NUMBERED = re.compile(rb">\s*+(?=[^<>]{%d}|[^<>\d]*+\d)([^<>]++)(?=<)" % _LABEL_LENGTH_MAX)
_AMOUNT_NEXT = re.compile(rb"(?:<[^<>]*+>\s*+){0,4}(?:[^<]{0,8}\d|[^<]{1,6}<|<\Z)")
_COUNT = re.compile(r"[1-9]\d*")  # zero is kept apart: "0 in stock"
_NAMED_NUMBER = re.compile(r": ?\d[\d., ]*\W*$")
_PASSING_FIELD = re.compile(
    rb'"(?:(?:rating|review|comment)(?:Value|Count|Body)|date[A-Z]\w+|priceValidUntil)"\s*:\s*'
    rb'(?:"(?:[^"\\]++|\\.)*+"|[\d.]+)'
)


def outline(markup: bytes, encoding: str) -> bytes:
    def shorten(found: re.Match[bytes]) -> bytes:
        leads_on = _AMOUNT_NEXT.match(found.string, found.end()) is not None
        return b">" + gist(_decoded(found[1], encoding), leads_on=leads_on).encode()

    return _LONG_OR_NUMBERED.sub(shorten, without_tokens(markup).rstrip(b"<") + b"<")


def without_tokens(markup: bytes) -> bytes:
    return _TOKEN.sub(b"", without_scripts(markup))


def without_scripts(markup: bytes) -> bytes:
    return _UNSEEN.sub(b"", markup)


def script_outline(script: bytes) -> bytes:
    data = script[script.find(b">") :]
    return data if len(data) > _TIDIED_BYTES_MAX else _PASSING_FIELD.sub(b"", data)


def gist(text: str, *, leads_on: bool = False) -> str:
    """As much of a tidy text as may matter. With `leads_on`, an amount may follow it."""
    if len(text) > _TEXT_LENGTH_MAX:
        return ""
    masked, numbers = _COUNT.subn("1", text)
    if numbers and (
        len(text) <= _NUMBER_LENGTH_MAX
        or not any(map(str.isalpha, text))
        or _NAMED_NUMBER.search(text)
        or any(amounts_in(text, ANY_MARKET, marked_only=True))
    ):
        return text
    if len(text) > _NOTICE_LENGTH_MAX:
        return ""
    if len(text) < _LABEL_LENGTH_MAX or text.endswith(":"):
        return masked
    words = fold(text)
    matters = (
        ABOUT_STOCK.search(words)
        or PAGE["on_request"].search(words)
        or ANY_AFTER.begins(words)
        or (leads_on and ANY_BEFORE.search(words))
    )
    return masked if matters else ""


def stock_words(markup: bytes, encoding: str) -> list[str]:
    """Each text that tells of stock, once."""
    texts = (fold(_decoded(each, encoding)) for each in _TEXT.findall(markup))
    notices = (t for t in texts if len(t) <= _NOTICE_LENGTH_MAX and ABOUT_STOCK.search(t))
    return sorted({_COUNT.sub("1", text) for text in notices})


def _decoded(text: bytes, encoding: str) -> str:
    if len(text) > _TEXT_BYTES_MAX:
        return ""
    return tidy(unescape(text.decode(encoding, "replace")))
