"""The ways in which real shops are untidy, and the answers with which they turn a visitor away."""

from enum import StrEnum
from random import Random

from actors.core.web import Response

HTML = {"content-type": "text/html; charset=utf-8"}
SHELL = Response(
    200,
    HTML,
    b'<!doctype html><html><head><title>Shop</title></head><body><div id="root"></div>'
    b'<script src="/app.js"></script></body></html>',
)
"""A page that only a script would fill."""

_BLOCK_PAGE = (
    b"<html><head><title>Robot Check</title></head><body><h1>Are you a robot?</h1>"
    b"<p>Please solve this captcha to verify you are human.</p></body></html>"
)
_CHALLENGE = b'<html><head><script src="/challenge.js"></script></head><body></body></html>'


class Misbehaviour(StrEnum):
    # Drawn once, when a product is stocked.
    MEMBERS_ONLY = "members only"
    BRANCH = "branch"
    VARIANTS = "variants"
    COOKIE_REDIRECT = "cookie redirect"
    SHORT_LINK = "short link"
    MOVED_LINK = "moved link"

    # Drawn for each request for a page, and over with its answer.
    TYPO = "typo"
    CUT_BODY = "cut body"
    TOO_MANY_REQUESTS = "429"
    SECURITY_REJECTION = "430"
    CHALLENGE = "challenge"
    BLOCK_PAGE = "block page"

    # Drawn for each request for a page, and lasting.
    STUCK_VALIDATORS = "stuck validators"
    BIG_DROP = "big drop"
    ALTERNATING_PRICE = "alternating price"
    WAVERING_DROP = "wavering drop"
    TWO_TEMPLATES = "two templates"
    SALE_MARKUP = "sale markup"
    INSTALMENTS = "instalments"

    # Drawn for each row of the feed.
    FEED_TYPO = "feed typo"
    FUTURE_SALE = "future sale"


REFUSALS = (
    Misbehaviour.TOO_MANY_REQUESTS,
    Misbehaviour.SECURITY_REJECTION,
    Misbehaviour.CHALLENGE,
    Misbehaviour.BLOCK_PAGE,
)


def refusal(kind: Misbehaviour, random: Random) -> Response:
    match kind:
        case Misbehaviour.TOO_MANY_REQUESTS:
            return Response(429, {"retry-after": str(random.randint(3, 7))}, b"")
        case Misbehaviour.SECURITY_REJECTION:
            return Response(430, HTML, b"<h1>Request rejected</h1>")
        case Misbehaviour.CHALLENGE:
            status, action = random.choice(((202, "challenge"), (405, "captcha")))
            return Response(status, {**HTML, "x-amzn-waf-action": action}, _CHALLENGE)
        case Misbehaviour.BLOCK_PAGE:
            return Response(random.choice((200, 403)), HTML, _BLOCK_PAGE)
        case Misbehaviour.MEMBERS_ONLY:
            return Response(random.choice((401, 403)), HTML, b"<h1>For members only</h1>")
    raise ValueError(f"{kind} is not a refusal")


def mistyped(cents: int, typos_before: int) -> int:
    """Two typos in a row are far apart, so that one can never confirm the other."""
    return max((1, cents // 10, cents // 100, cents * 10)[typos_before % 4], 1)
