"""Fits the features' weights: a softmax over each page's answers, drawn towards the priors."""

import tomllib
from importlib.resources import files

import numpy as np

from sim.reading_fit.examples import Example

_STEPS = 200
_PENALTY = 2.0
_STEP_SIZE = 0.15


def fit_features(examples: list[Example]) -> dict[str, float]:
    priors = tomllib.loads(files(__package__).joinpath("priors.toml").read_text("utf-8"))
    seen = {name for each in examples for row in each.rows for name in row.features}
    names = sorted({*seen, *priors})
    prior = np.array([priors.get(name, 0) for name in names], dtype=float)
    numbers = {name: number for number, name in enumerate(names)}
    answer_of_row: list[int] = []
    page_of_answer: list[int] = []
    cells, is_right = [], []
    for page, example in enumerate(examples):
        answers: dict[object, int] = {}
        for option, _, features in example.rows:
            if option not in answers:
                answers[option] = len(page_of_answer)
                page_of_answer.append(page)
                is_right.append(option.amount in example.prices if option else not example.prices)
            cells += [(len(answer_of_row), numbers[k], float(v)) for k, v in features.items()]
            answer_of_row.append(answers[option])
    rows, columns, values = (np.array(each) for each in zip(*cells, strict=True))
    answer, pages, right = np.array(answer_of_row), np.array(page_of_answer), np.array(is_right)
    starts = np.flatnonzero(np.diff(answer, prepend=-1))
    importance = np.array([example.weight for example in examples])[pages]

    weights, mean, spread = prior.copy(), np.zeros(len(names)), np.zeros(len(names))
    for step in range(1, _STEPS + 1):
        scores = np.bincount(rows, weights[columns] * values, len(answer))
        best = np.maximum.reduceat(scores, starts)
        odds = np.exp(best)
        # Where several answers are right, they share the target as they share the belief.
        target = right * odds / (np.bincount(pages, right * odds)[pages] + 1e-300)
        errors = importance * (odds / np.bincount(pages, odds)[pages] - target)
        is_best = scores == best[answer]
        by_row = is_best * (errors / np.bincount(answer, is_best))[answer]
        slope = np.bincount(columns, by_row[rows] * values, len(names)) + _PENALTY * (
            weights - prior
        )
        # Adam, with a step that shrinks to nothing.
        mean, spread = 0.9 * mean + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
        size = _STEP_SIZE * (1 - step / _STEPS) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        weights -= size * mean / (np.sqrt(spread) + 1e-8)
        weights[weights * prior < 0] = 0
    return {name: round(weight, 2) for name, weight in zip(names, weights.tolist(), strict=True)}
