"""Signs that a page is of a kind that the weights were not fitted on.

The weights would pass over what they have no feature for, and trust an amount for its place and
markup alone. These features measure what is left unexplained instead.
"""

import re
from typing import NamedTuple

from lowtide.reading.scoring.captions import AMOUNT, Caption
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import BLOCKS
from lowtide.reading.visible.view import View
from lowtide.reading.words import BEFORE, fold

_ONLY_PRICES = ("unit", "pre-tax", "list")  # labels that a shop's only price may have
_CONDITIONS = ("member", "coupon", "used")
# Characters that may belong to the amount: "3/$10", "$1.2M".
_UNREAD_BEFORE = re.compile(r"(?:[<>≤≥]|\d ?/)$")
_UNREAD_AFTER = re.compile(r"[_?]|[A-Za-z](?![\w'’/])(?! ?\w)")


class Standing(NamedTuple):
    """An amount with all that a shopper could tell it from another by."""

    mention: Mention
    caption: Caption
    choice: int  # 1 if checked, -1 if not, and 0 outside any option
    is_reduced: bool  # a former price stands beside it


FEATURES = (
    "unknown words on its line",
    "under unknown words",
    "only its place speaks for it",
    "a part of it is unread",
    "a condition follows it",
    "a rival that nothing explains",
)


def unexplained(
    one: Standing, rivals: list[Standing], higher: list[Mention], view: View
) -> dict[str, float]:
    """`rivals` are the buy box's other likely amounts, and `higher` those near it of any label."""
    mention, caption = one.mention, one.caption
    comes_first = caption.words.startswith(AMOUNT)
    is_understood = mention.labelled_by == "words" and mention.label in _ONLY_PRICES
    is_remark = one.is_reduced and comes_first
    are_options = all(rival.mention.element.in_picker for rival in rivals)
    names_a_variant = one.choice > 0 and are_options and caption.doubt < 0.3
    strangeness = 0 if is_understood or is_remark or names_a_variant else caption.strangeness
    values = (
        caption.is_own * strangeness,
        not (caption.is_own or comes_first) and strangeness > 0.4,
        mention.label not in ("current", "from") and not may_stand(mention),
        bool(_UNREAD_BEFORE.search(mention.before) or _UNREAD_AFTER.match(mention.after)),
        any(not m.element.struck for m in higher) and _is_conditional(mention, higher, view),
        not all(_explains(one, rival, view) for rival in rivals),
    )
    return dict(zip(FEATURES, values, strict=True))


def may_stand(mention: Mention) -> bool:
    """Goods sold by weight have only a price per unit, and trade shops only one before tax."""
    is_called_old = (mention.label, mention.labelled_by) == ("list", "class")
    return mention.label in ("unit", "pre-tax") or mention.doubtful or is_called_old


def _is_conditional(mention: Mention, higher: list[Mention], view: View) -> bool:
    """Whether the next line limits the amount to some buyers, and is not a higher one's caption."""
    index = mention.last + 1
    if index >= len(view.text.pieces) or any(m.first == index for m in higher):
        return False
    words = fold(view.text.pieces[index][:80])
    depth = view.element_at(index).shared_depth
    is_anothers = any(depth(m.element) > depth(mention.element) for m in higher)
    return not is_anothers and any(BEFORE[label].search(words) for label in _CONDITIONS)


def _explains(one: Standing, rival: Standing, view: View) -> bool:
    """Whether a shopper could tell that the rival is not the price, if the one is.

    Their order and their class names do not count: a shop may put any offer first.
    """
    is_described = rival.caption.strangeness and (
        rival.caption.is_own or (one.mention.in_price_element and not one.caption.words)
    )
    ratio = rival.mention.amount / one.mention.amount
    return (
        # A price that is too low sends alerts, so unknown words do not rule out a higher amount.
        (bool(is_described) and not 1 < ratio <= 2)
        or (0.01 < ratio < 0.25 and rival.mention.index > one.mention.index)  # an extra
        or one.caption.names_a_price > rival.caption.names_a_price
        or one.choice > rival.choice
        or one.is_reduced > rival.is_reduced
        or one.mention.element.in_picker < rival.mention.element.in_picker
        or one.mention.element.in_control < rival.mention.element.in_control
        or (not one.caption.is_own and _is_sale(one.mention, rival.mention, view))
    )


def _is_sale(low: Mention, high: Mention, view: View) -> bool:
    """A style sheet may strike out the higher of two amounts that share a line or a box."""
    is_beside = max(low.first - high.last, high.first - low.last) <= 1
    if not (low.undercuts and is_beside and low.amount < high.amount):
        return False
    depth = low.element.shared_depth(high.element)
    is_one_line = not any(
        box.tag in BLOCKS and box.depth > depth
        for each in (low, high)
        for box in each.element.lineage(5)
    )
    others = map(view.element_at, (*view.titles, *view.signs.buttons))
    return is_one_line or all(other.shared_depth(low.element) < depth for other in others)
