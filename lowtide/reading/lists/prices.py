"""Picks the price among the amounts in one tile, with the product reader's labels."""

import re

from lowtide.reading.visible import labels
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import BEFORE, PAGE, Phrases, fold

_FROM = Phrases(
    "from|starting at|starts at|as low as|ab|dès|à partir de|a partir de|desde|da|a partire da"
    "|vanaf|från|fra|alkaen|od|от|від"
)
_LETTERS = re.compile(r"[^\W\d_]{3}")


def label_in_tile(mentions: list[Mention], text: Text, around: Surroundings) -> None:
    """Labels the amounts in one tile of a list, where no amount is another product's."""
    only = mentions[0]
    if len(mentions) == 1 and not (only.before or only.after or only.element.struck):
        # The usual tile, and a quick one: an amount that stands alone is the price.
        caption = fold(text.pieces[only.first - 1][:200].strip().rstrip(":"))
        only.label = "from" if _FROM.fills(caption) else "current"
        return
    used = {index for mention in mentions for index in range(mention.first, mention.last + 1)}
    for mention in mentions:
        if mention.element.struck:
            mention.label = "list"
            continue
        mention.caption, after = labels.words_beside(mention, text, around, used)
        mention.taxed = bool(PAGE["taxed"].search(f"{mention.caption[-12:]} {after[:25]}"))
        # Words apart from the amount are often the product's name: "Club Chair", "Value Pack".
        is_caption = (
            mention.before or labels.leads_on(mention.caption) or mention.caption.count(" ") < 2
        )
        worded = labels.by_words(mention, mention.caption if is_caption else "", after)
        mention.label = worded or labels.by_class(mention.element) or "current"
        if mention.label == "current" and is_caption and _FROM.search(mention.caption[-16:]):
            mention.label = "from"
    labels.mark_lookalikes(mentions)
    labels.mark_ranges(mentions, text)
    labels.compare_neighbours(mentions, text)
    labels.mark_taxed(mentions)


def tile_price(mentions: list[Mention]) -> Mention | None:
    """What a visitor would pay. Of two plain amounts together, the higher is the former price."""
    prices = [m for m in mentions if m.label in ("current", "from") and m.amount]
    prices = [m for m in prices if m.in_price_element or (m.mark and _is_plain(m))]
    if not prices:
        # A shop for businesses shows nothing else.
        return next((m for m in mentions if m.label == "pre-tax" and m.amount), None)

    def rank(mention: Mention) -> tuple[bool, ...]:
        element = mention.element
        return element.hidden, not mention.mark, element.in_picker, not _is_plain(mention)

    first = min(prices, key=rank)
    together = [m for m in prices if rank(m) == rank(first) and m.first - first.last <= 4]
    plausible = [
        m for m in together if m.currency == first.currency and m.amount > first.amount / 8
    ]
    return min(plausible, key=lambda mention: mention.amount)


def _is_plain(mention: Mention) -> bool:
    """Not part of a name or a slogan, such as "Gifts under $50"."""
    words = fold(mention.before)
    is_named = mention.label == "from" or BEFORE["current"].search(words)
    if _LETTERS.search(words) and not (is_named or PAGE["price"].search(words)):
        return False
    return len(mention.after) < 16 or mention.taxed
