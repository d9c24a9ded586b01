"""Fits the caption classifier: logistic regression over character n-grams."""

import math
import tomllib
from functools import cache
from importlib.resources import files

import numpy as np

from lowtide.reading.scoring.captions import CaptionModel, grams_of, stems_of
from lowtide.reading.words import BESIDE_A_PRICE

Captions = dict[str, list[str]]  # by the kind of amount, as in captions.toml

_STEPS = 150
_PENALTY = 0.02
_WEIGHT_MIN = 0.3  # smaller ones would double the file and change little


@cache
def written_captions() -> Captions:
    lists = tomllib.loads(files(__package__).joinpath("captions.toml").read_text("utf-8"))
    return {kind: text.strip().replace("\n", "|").split("|") for kind, text in lists.items()}


def split(captions: Captions, part: int, parts: int) -> tuple[Captions, Captions]:
    """One part of the captions, and all the others."""
    own = {kind: listed[part::parts] for kind, listed in captions.items()}
    return own, {k: [c for c in listed if c not in own[k]] for k, listed in captions.items()}


def fit_captions(captions: Captions) -> CaptionModel:
    harmless = [*captions["price"], *BESIDE_A_PRICE]
    stems = frozenset(stem for words in harmless for stem in stems_of(words))
    return CaptionModel(_fit_grams(captions), stems)


def _fit_grams(captions: Captions) -> dict[str, float]:
    """The classes weigh the same and there is no bias, so that unknown words score zero."""
    examples = [(grams_of(c), kind != "price") for kind, listed in captions.items() for c in listed]
    names = sorted({gram for grams, _ in examples for gram in grams})
    numbers = {name: number for number, name in enumerate(names)}
    rows = np.array([row for row, (grams, _) in enumerate(examples) for _ in grams])
    columns = np.array([numbers[gram] for grams, _ in examples for gram in sorted(grams)])
    values = np.array([1 / math.sqrt(len(grams)) for grams, _ in examples])[rows]
    against = np.array([is_against for _, is_against in examples], dtype=float)
    shares = np.where(against, 0.5 / against.mean(), 0.5 / (1 - against.mean()))
    weights, momentum = np.zeros(len(names)), np.zeros(len(names))
    for _ in range(_STEPS):
        scores = np.bincount(rows, weights[columns] * values)
        errors = shares * (1 / (1 + np.exp(-scores)) - against)
        slope = np.bincount(columns, errors[rows] * values) + _PENALTY * weights
        momentum = 0.9 * momentum - 0.2 * slope
        weights += momentum
    found = zip(names, weights.tolist(), strict=True)
    return {name: round(weight, 1) for name, weight in found if abs(weight) >= _WEIGHT_MIN}
