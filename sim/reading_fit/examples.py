"""Turns saved and invented pages into the rows of features that the fit learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from random import Random

from lowtide.reading import Hints, kinds
from lowtide.reading.candidates import by_preference
from lowtide.reading.hints import hints_for
from lowtide.reading.parsing.page import Page
from lowtide.reading.product import signals_of
from lowtide.reading.reader import parse
from lowtide.reading.scoring.captions import CaptionModel
from lowtide.reading.scoring.features import Row, rows_of
from lowtide.reading.scoring.options import entries_of, options_of
from lowtide.urls import host_of
from sim.reading_fit.captions import fit_captions, split, written_captions
from sim.reading_fit.invented import invent
from sim.reading_knockouts import KNOCKOUTS
from sim.reading_score import LabelledPage

_INVENTED = 3000
_CAPTION_PARTS = 5
_INVENTED_WEIGHT = 0.3
_SAVED_WEIGHT = 3.0
_KNOCKOUT_WEIGHT = 1.0


@dataclass
class Example:
    shop: str  # empty for an invented page
    weight: float
    rows: list[Row]
    prices: list[Decimal]  # the right answers; empty if the page has no price


def _rows(page: Page, caption_model: CaptionModel) -> list[Row]:
    """Empty for a page that the scorer does not decide."""
    declared, view = signals_of(page)
    if kinds.obstacle(page, declared, view) or by_preference(page, view, []):
        return []
    options = options_of(declared.claims, entries_of(declared.claims, view.mentions))
    return rows_of(page, declared, view, options, caption_model)


def saved_examples(
    label: LabelledPage, body: bytes, caption_model: CaptionModel
) -> Iterator[Example]:
    """The page as it is, and with each kind of signal taken away."""
    forms = [(body, _SAVED_WEIGHT)]
    if hints_for(host_of(label.url)) == Hints():
        forms += [(knock_out(body), _KNOCKOUT_WEIGHT) for knock_out in KNOCKOUTS.values()]
    for html, weight in forms:
        rows = _rows(parse(html, label.url), caption_model)
        if rows and _teaches(rows, label.price):
            yield Example(label.shop, weight, rows, label.price)


def _teaches(rows: list[Row], prices: list[Decimal]) -> bool:
    """The label must be among the options, and be what a buyer pays: some leave the tax out."""
    right = [row for row in rows if row.option and row.option.amount in prices]
    is_net = any("labelled pre-tax" in row.features for row in right)
    has_gross = any("a neighbour plus tax" in row.features for row in rows)
    return not prices or (bool(right) and not (is_net and has_gross))


def invented_examples(caption_model: CaptionModel) -> Iterator[Example]:
    """Most are read by a classifier that has not seen their captions, as real pages will be."""
    dice = Random(0)
    for part in range(_CAPTION_PARTS):
        captions, others = split(written_captions(), part, _CAPTION_PARTS)
        unseen = fit_captions(others)
        for _ in range(_INVENTED // _CAPTION_PARTS):
            draft = invent(dice, captions)
            model = unseen if dice.random() < 0.7 else caption_model
            if rows := _rows(parse(draft.html(), draft.url), model):
                if dice.random() < (0.5 if draft.may_learn else 0.1):
                    _add_shop_evidence(rows, draft.answer, dice)
                yield Example("", _INVENTED_WEIGHT, rows, [draft.answer] if draft.answer else [])


def _add_shop_evidence(rows: list[Row], answer: Decimal | None, dice: Random) -> None:
    """No saved pages come with a shop's history, so how often it is right is an assumption."""
    name, reliability = dice.choice((("won at this shop", 0.85), ("chosen at this shop", 0.97)))
    amounts = [row.option.amount for row in rows if row.option]
    marked = answer if dice.random() < reliability or not amounts else dice.choice(amounts)
    for row in rows:
        if row.option and row.option.amount == marked:
            row.features[name] = 1
