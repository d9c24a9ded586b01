"""Scores matching on labelled pairs, and fits the weights of `match_score`.

A folder holds one folder for each set, with train.jsonl.gz and valid.jsonl.gz. A line is
{"left": {...}, "right": {...}, "label": 0 or 1}.
"""

import gzip
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from lowtide.catalog.likeness import SUGGESTS, match_score
from lowtide.catalog.likeness.features import features
from lowtide.catalog.likeness.traits import packs_differ, traits_of
from lowtide.catalog.mapping import judge
from lowtide.catalog.model import Item
from lowtide.errors import UserError
from lowtide.products.offers import Identity

_PENALTY = 0.3
_NEWTON_STEPS = 15
# F1 is best served by suggesting at a probability of about half the F1 that can be reached.
_LEANING = 0.25


class Pair(Struct):
    left: dict[str, object]
    right: dict[str, object]
    label: int


class Score(Struct):
    name: str
    pairs: int
    precision: float
    recall: float
    f1: float
    automatic: int  # pairs that would be matched with no person asked
    automatic_right: int


def sets(folder: Path, split: str) -> Iterator[tuple[str, list[Pair]]]:
    paths = sorted(folder.glob(f"*/{split}.jsonl.gz"))
    if not paths:
        raise UserError(f"no folder in {folder} has a {split}.jsonl.gz")
    for path in paths:
        with gzip.open(path) as file:
            yield path.parent.name, msgspec.json.Decoder(Pair).decode_lines(file.read())


def score(name: str, pairs: list[Pair]) -> Score:
    suggested = [pair for pair in pairs if match_score(pair.left, pair.right) >= SUGGESTS]
    right, true = sum(pair.label for pair in suggested), sum(pair.label for pair in pairs)
    automatic = [pair.label for pair in pairs if _is_automatic(pair)]
    return Score(
        name,
        len(pairs),
        round(right / max(len(suggested), 1), 3),
        round(right / max(true, 1), 3),
        round(2 * right / max(len(suggested) + true, 1), 3),
        len(automatic),
        sum(automatic),
    )


def _is_automatic(pair: Pair) -> bool:
    """The left listing stands for the catalog's item, and the right for a shop's page."""
    (title, brand, mpn), (their_title, their_brand, their_mpn) = map(
        _named, (pair.left, pair.right)
    )
    item = Item("", "", title=title, brand=brand, mpn=mpn)
    return judge(item, Identity(their_title, brand=their_brand, mpn=their_mpn)).matched


def _named(fields: dict[str, object]) -> tuple[str, str, str]:
    title = fields.get("title") or fields.get("name")
    return str(title or ""), str(fields.get("brand") or ""), str(fields.get("modelno") or "")


def fit(folder: Path) -> dict[str, float]:
    """The bias and weights, by name: logistic regression on the train splits (Newton's method)."""
    import numpy as np

    rows, labels = [], []
    for _, pairs in sets(folder, "train"):
        for pair in pairs:
            left, right = traits_of(pair.left), traits_of(pair.right)
            if not packs_differ(left, right):
                rows.append({"bias": 1, **features(left, right)})
                labels.append(pair.label)
    x, y = np.array([list(row.values()) for row in rows], dtype=float), np.array(labels)
    weights, penalty = np.zeros(x.shape[1]), _PENALTY * np.eye(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        p = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (p * (1 - p))) @ x + penalty
        weights += np.linalg.solve(curvature, x.T @ (y - p) - penalty @ weights)
    weights[0] += _LEANING
    return {name: round(float(weight), 2) for name, weight in zip(rows[0], weights, strict=True)}
