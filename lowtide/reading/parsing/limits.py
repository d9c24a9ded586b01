"""Refuses, before parsing, the pages that would take the parser seconds or gigabytes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, chain, islice, repeat
from operator import sub

import stringzilla  # type: ignore[import-not-found,import-untyped,unused-ignore]
from selectolax.lexbor import LexborNode

BODY_BYTES_MAX = 10 * 1024 * 1024
TAGS_MAX = 250_000
DEPTH_MAX = 2_000

# The parser looks through the open elements for most tags, and reopens every unclosed formatting
# element in each new block.
_DEPTH_BY_TAGS_MAX = 50_000_000
_UNCLOSED_BY_TAGS_MAX = 2_000_000
_HARMLESS_TAGS = 20_000
_TOO_DEEP = "the page's elements are nested too deeply"

_NAMES_MAX = 10_000
_ATTRIBUTE_PAIRS_MAX = 20_000_000  # the parser compares each attribute of a tag with the others
_SAMPLE_BYTES = 12_000

_NOT_MARKUP = rb"!--(?:[^-]++|-(?!->))*+|script\b(?:[^<]++|<(?!/(?i:script)))*+"
_CLOSED_SHAPE = rb"(?:path|use|circle|ellipse|rect|line|polygon|polyline|stop)\b[^<>]*+(?<=/)"
_TAG = re.compile(rb"<(?:%s|%s|(/?[a-zA-Z][^\s/>]{0,30}))" % (_NOT_MARKUP, _CLOSED_SHAPE))
_WHOLE_TAG = re.compile(rb"""<(?:%s|([a-zA-Z](?:[^>"']++|"[^"]*+"|'[^']*+')*+))""" % _NOT_MARKUP)
# Stricter than HTML, so that a comparison in a script does not pass for a tag.
_PLAIN_TAG = re.compile(rb"""<[a-zA-Z](?:[^<>"'(){};\\]++|"[^"]*+"|'[^']*+')*+""")
_VALUE = re.compile(rb"""=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+)""")
_NEVER_NESTED = frozenset(
    b"area base br col dd dt embed head hr img input li link meta option p param script source "
    b"tbody td th tr track wbr".split()
)
_FORMATTING = b"b big code em font i nobr s small strike strong tt u".split()
# The parser keeps at most three formatting elements that are alike, so only those with attributes
# can pile up, and only if no end tag follows at once.
_OPEN_FORMATTING = re.compile(
    rb"<[bcefinstuBCEFINSTU](?:(?i:ig|ode|m|ont|obr|mall|trike|trong|t))?\s[^<]*+(?=<[^/])"
)


class RefusedError(Exception):
    """The page is past a limit; the message says which."""


def check_markup(html: bytes) -> None:
    """Raises RefusedError for a page that must not reach the parser."""
    count = stringzilla.count(html, b"<")
    if count > TAGS_MAX:
        raise RefusedError(f"the page has over {TAGS_MAX:,} tags")
    # Most pages have too few tags to be slow however they nest, and are spared the closer look.
    may_pile_up = (count // 2) ** 2 > _UNCLOSED_BY_TAGS_MAX
    if count > _HARMLESS_TAGS or (
        may_pile_up and count * len(_OPEN_FORMATTING.findall(html)) > _UNCLOSED_BY_TAGS_MAX
    ):
        _check_nesting(html)
    if _has_many_attributes(_sampled_tags(html), scale=30):
        tags = _WHOLE_TAG.findall(html)
        if _has_many_attributes(tags, scale=1):
            raise RefusedError("the page has too many attributes")


def within_depth(walk: Iterator[LexborNode]) -> Iterator[LexborNode]:
    """The same limit for a walk through a parsed page. Any long chain has a sampled member."""
    return chain.from_iterable(
        chain([_checked(sample)], islice(walk, DEPTH_MAX // 2 - 1)) for sample in walk
    )


def _checked(sample: LexborNode) -> LexborNode:
    node: LexborNode | None = sample
    for _ in range(DEPTH_MAX // 2):
        if node is None:
            return sample
        node = node.parent
    raise RefusedError(_TOO_DEEP)


def _check_nesting(html: bytes) -> None:
    tags = _TAG.findall(html)
    steps: dict[bytes, int] = {}
    unclosed: Counter[bytes] = Counter()
    for tag, count in Counter(tags).items():
        name = tag.lstrip(b"/").lower()
        step = -1 if tag.startswith(b"/") else 1
        unclosed[name] += step * count
        if name and name not in _NEVER_NESTED:
            steps[tag] = step
    # A list item closes the one before it, but not one of another kind of list.
    left_open = min(unclosed[b"li"], unclosed[b"dd"] + unclosed[b"dt"])
    left_open += sum(n for name, n in (+unclosed).items() if name and name not in _NEVER_NESTED)
    # Stray end tags close nothing, so depth is the rise from the lowest point so far.
    levels = list(accumulate(map(steps.get, tags, repeat(0)), initial=0))
    depth = max(max(levels) - min(levels), left_open)
    if depth > DEPTH_MAX:
        depth = max(max(map(sub, levels, accumulate(levels, min))), left_open)
    formatting = sum(max(unclosed[name], 0) for name in _FORMATTING)
    if (
        depth > DEPTH_MAX
        or len(unclosed) > _NAMES_MAX
        or depth * len(tags) > _DEPTH_BY_TAGS_MAX
        or formatting * len(tags) > _UNCLOSED_BY_TAGS_MAX
    ):
        raise RefusedError(_TOO_DEEP)


def _sampled_tags(html: bytes) -> list[bytes]:
    """The tag at or before evenly spaced points, since looking at every tag takes too long."""
    starts = {
        html.rfind(b"<", max(at - _SAMPLE_BYTES, 0), at)
        for at in range(1, len(html), _SAMPLE_BYTES)
    } - {-1}
    tags = (_PLAIN_TAG.match(html, start, start + _SAMPLE_BYTES) for start in starts)
    return [tag[0] for tag in tags if tag]


def _has_many_attributes(tags: list[bytes], scale: int) -> bool:
    """`scale` lowers the limits for a sample."""
    names: set[bytes] = set()
    pairs = 0
    for tag in tags:
        own = _VALUE.sub(b" ", tag).split()
        names.update(own)
        pairs += len(own) ** 2
        if len(names) * scale > _NAMES_MAX or pairs * scale > _ATTRIBUTE_PAIRS_MAX:
            return True
    return False
