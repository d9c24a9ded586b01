"""Tells from its content that a body was cut short, where the transfer showed no fault.

`open_ended` means that only the closing of the connection marked the body's end.
"""

import re

_HTML_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)
_HTML_END = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)
_TAIL = 512


def is_cut_html(body: bytes, *, open_ended: bool) -> bool:
    """HTML may leave out its closing tags, but a whole page does not stop in a tag or a price."""
    if not _HTML_START.match(body):
        return False
    tail = body[-_TAIL:]
    if not open_ended and tail.rstrip().endswith(b">"):
        return False
    return not (_HTML_END.search(tail) or _HTML_END.search(body))


def whole_rows(body: bytes) -> bytes:
    """An open-ended table, less a last row that no line break ends. JSON shows its own end."""
    if body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"[", b"{")):
        return body
    end = max(body.rfind(b"\n"), body.rfind(b"\r")) + 1
    return body[:end] if body[end:].strip(b"\0 \t") else body
