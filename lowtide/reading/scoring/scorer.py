"""Turns features into probabilities, with weights that `python -m sim.reading_fit` wrote."""

import math
from functools import cache
from importlib.resources import files

import msgspec

from lowtide.reading.scoring.captions import CaptionModel
from lowtide.reading.scoring.features import Row
from lowtide.reading.scoring.options import Option


class Weights(msgspec.Struct):
    features: dict[str, float]
    captions: CaptionModel


@cache
def shipped_weights() -> Weights:
    return msgspec.json.decode(
        files(__package__).joinpath("weights.json").read_bytes(), type=Weights
    )


def rank(rows: list[Row], weights: dict[str, float]) -> list[Option]:
    """The options, likeliest first. What their probabilities leave of 1 is that of no price."""
    best: dict[Option | None, float] = {}
    for option, mention, features in rows:
        score = sum(weights.get(name, 0) * value for name, value in features.items())
        if score > best.get(option, -math.inf):
            best[option] = score
            if option:
                option.shown, option.features = mention, features
    top = max(best.values())
    total = sum(math.exp(score - top) for score in best.values())
    options = [option for option in best if option]
    for option in options:
        option.probability = math.exp(best[option] - top) / total
    return sorted(options, key=lambda option: -option.probability)
