"""Which items, of those that a product resembles, it is linked to."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from lowtide.catalog.finding.scrutiny import differences, judge_link
from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.likeness.traits import fold, plain_words
from lowtide.catalog.mapping import Mapping
from lowtide.catalog.model import Item, Link
from lowtide.products.offers import Identity

Options = dict[str, set[str]]  # the words by which a catalog tells sizes apart, and colours


class Choice(NamedTuple):
    item: Item
    link: Link
    mapping: Mapping


def choose(
    link: Link, page: Identity, items: Iterable[Item], met: Collection[str], options: Options
) -> list[Choice]:
    """Every item that it surely sells, or else the one that it most resembles, for review.

    `met` are the items that have or had this product. It is never offered to them again, nor
    passed on to the next best for review, or a person's "no" would only raise another question.
    """
    judged = [Choice(item, link, judge_link(item, link, page)) for item in items]
    if met or any(each.mapping.matched for each in judged):
        return [each for each in judged if each.mapping.matched and each.item.id not in met]
    ranked = [
        (rank, each)
        for each in judged
        if each.mapping.state == "review" and (rank := _rank(each, page, options))
    ]
    return [max(ranked, key=lambda each: each[0])[1]] if ranked else []


def _rank(choice: Choice, page: Identity, options: Options) -> tuple[float, ...] | None:
    """None for what is plainly another size or colour."""
    item, found = choice.item, differences(choice.item, page)
    same_gtin = item.gtin is not None and item.gtin == valid_gtin(page.gtin)
    clashes = bool(found.clash) or any(
        plain_words(fold(getattr(item, name) or "")) & found.missing and used & found.extra
        for name, used in options.items()
    )
    if clashes and not same_gtin:
        return None
    agreement = found.shown - len(found.extra) / 10
    return not clashes, same_gtin, not found.is_stranger, agreement, choice.mapping.confidence
