"""Tells from its content that a body was cut short, where the transfer showed no fault.

`open_ended` means that only the closing of the connection marked the body's end.
"""

import re

from lowtide.sources.streams import is_zipped

_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->|<\?xml[^>]*>)*+<(?:!doctype html|html)",
    re.IGNORECASE | re.DOTALL,
)
_HTML_END = re.compile(rb"</(?:html|body)\s*>", re.IGNORECASE)
_EDGE = 8 * 1024  # for what servers put before and after a page


def is_cut_html(body: bytes, *, open_ended: bool) -> bool:
    """HTML may leave out its closing tags, but a whole page does not stop in a tag or a price."""
    if not _HTML_START.match(body, 0, _EDGE):
        return False
    tail = body.rstrip(b" \t\r\n\0")[-_EDGE:]
    if tail.endswith(b">"):
        return open_ended and not (_HTML_END.search(tail) or _HTML_END.search(body))
    # A closing tag further up may be a script's or an embedded document's.
    return not _HTML_END.search(tail)


def whole_rows(body: bytes) -> bytes:
    """An open-ended table, less a last row that no line break ends. The rest show their end."""
    if is_zipped(body) or body[:_EDGE].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"[", b"{", b"<"):
        return body
    end = max(body.rfind(b"\n"), body.rfind(b"\r")) + 1
    return body[:end] if body[end:].strip(b"\0 \t") else body
