"""Tells, without parsing, that a page still says what it said.

A fingerprint is a digest of a few windows of the page's bytes: the metadata that the reading used,
and the markup from the title to the price and the buy button, with a margin. Tags are part of the
digest, so a change of class alone is noticed; only tokens and comments are left out. Each window
is found again by a short anchor, so the rest of the page may grow and shrink.
"""

import hashlib
import re
from itertools import chain, pairwise

from lowtide.reading.model import READER_VERSION, Fingerprint, Reading, Window
from lowtide.reading.shortcut.landmarks import Span, declared_spans, shown_spans

_WINDOWS_MAX = 8
_COVERED_BYTES_MAX = 400_000  # digesting this much takes a quarter of a full reading
_MARGIN = 2_048  # enough to see sale markup that is added beside the price
_GAP_MAX = 32_000  # windows nearer than this become one
_METADATA_GAP_MAX = 200
_ANCHOR_LENGTH = 20
_ANCHOR_TRIES = 200
_DRIFT = 4_096  # an anchor is first sought this far before its old offset
_SLACK = 512

# An attribute that is one long run of letters and digits: a CSRF token, a nonce, a request's id.
_TOKEN = re.compile(rb'="(?=[\w+/=-]{16})(?<!class=")(?<! id=")(?=[\w+/=-]*?\d)[\w+/=-]++"')
_COMMENT = re.compile(rb"<!--[^<>]*+>")
_ANCHOR = re.compile(rb"[\t\n\r -~]{%d}" % _ANCHOR_LENGTH)
_ANCHOR_START = re.compile(rb'[< ":]')


def fingerprint(body: bytes, reading: Reading) -> Fingerprint | None:
    """None if the page must always be read in full."""
    if reading.price is None or reading.conflict or not reading.landmarks:
        return None
    texts = [each for each in reading.landmarks if each.kind in ("text", "label")]
    shown = [
        [(max(start - _MARGIN, 0), min(end + _MARGIN, len(body))) for start, end in places]
        for places in shown_spans(body, texts, reading.encoding)
    ]
    declared = [
        declared_spans(body, each, reading.encoding)
        for each in reading.landmarks
        if each not in texts
    ]
    if not all(shown + declared):
        return None
    spans = sorted(chain(*shown, *declared))
    # What lies between the title, the price and the button matters too; between metadata, not.
    merged = _merged(_merged(list(chain(*shown)), _GAP_MAX) + spans, _METADATA_GAP_MAX)
    if len(merged) > _WINDOWS_MAX:
        gaps = sorted(later[0] - earlier[1] for earlier, later in pairwise(merged))
        merged = _merged(merged, gaps[-_WINDOWS_MAX])
    if sum(end - start for start, end in merged) > _COVERED_BYTES_MAX:
        return None
    windows = []
    for start, end in merged:
        first = next(span for span in spans if start <= span[0])
        window = _window(body, (start, end), sum(first) // 2) or _window(body, (start, end), start)
        if window is None:
            return None
        windows.append(window)
    digest = _digest(body, tuple(windows))
    return Fingerprint(READER_VERSION, digest, tuple(windows)) if digest else None


def unchanged(body: bytes, fingerprint: Fingerprint) -> bool:
    """True if all the evidence stands as it stood. False means only "read it in full"."""
    if fingerprint.version != READER_VERSION:
        return False
    return _digest(body, fingerprint.windows) == fingerprint.digest


def _digest(body: bytes, windows: tuple[Window, ...]) -> str | None:
    digest = hashlib.sha256()
    drift = 0
    for window in windows:
        anchor = window.anchor.encode()
        expected = window.offset + drift
        at = body.find(anchor, max(expected - _DRIFT, 0))
        if at < 0 and (at := body.rfind(anchor, 0, max(expected, 0))) < 0:
            return None
        drift = at - window.offset
        digest.update(_steady_before(body, at, window.before))
        digest.update(_steady_after(body, at, window.after))
    return digest.hexdigest()[:20]


def _steady(markup: bytes) -> bytes:
    return _TOKEN.sub(b"", _COMMENT.sub(b"", markup))


def _steady_after(body: bytes, at: int, length: int) -> bytes:
    reach = length + _SLACK
    while True:
        steady = _steady(body[at : at + reach])
        if len(steady) >= length + _SLACK // 2 or at + reach >= len(body):
            return steady[:length]
        reach = _further(reach, len(steady), length)


def _steady_before(body: bytes, at: int, length: int) -> bytes:
    reach = length + _SLACK
    while length:
        steady = _steady(body[max(at - reach, 0) : at])
        if len(steady) >= length + _SLACK // 2 or reach >= at:
            return steady[-length:]
        reach = _further(reach, len(steady), length)
    return b""


def _further(reach: int, kept: int, length: int) -> int:
    """How far to look for `length` steady bytes, when `reach` bytes held only `kept`."""
    return min(reach * (length + _SLACK) // max(kept, 1) + reach // 8, 4 * reach)


def _window(body: bytes, span: Span, near: int) -> Window | None:
    """Anchors a span at a tag near a position, best in a landmark, where bytes are steady."""
    start, end = span
    at = max(body.rfind(b"<", start, near + 1), start)
    for _ in range(_ANCHOR_TRIES):
        anchor = _ANCHOR.match(body, at, end)
        # It must be the first of its kind for some way back, and no part of a token.
        if (
            anchor
            and body.find(anchor[0], max(at - 4 * _DRIFT, 0)) == at
            and _steady(body[at : at + 200]).startswith(anchor[0])
        ):
            before, after = _steady(body[start:at]), _steady(body[at:end])
            # Past the end of the page, a longer window also sees what is appended.
            return Window(anchor[0].decode(), at, len(before), len(after) + (end >= len(body)))
        step = _ANCHOR_START.search(body, at + 1, end)
        if step is None:
            return None
        at = step.start()
    return None


def _merged(spans: list[Span], gap_max: int) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= gap_max:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
