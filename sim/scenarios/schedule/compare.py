"""Runs every policy in a world, and draws the result."""

from collections.abc import Callable, Iterator, Mapping

from sim.scenarios.schedule import baselines
from sim.scenarios.schedule.categories import LAGS, Categories
from sim.scenarios.schedule.scheduler import Scheduler
from sim.scenarios.schedule.scoring import Run, Score, score
from sim.scenarios.schedule.world import Good, World, make_goods

_COLOURS = ("#999999", "#d9822b", "#0b7285")
_WIDTH, _HEIGHT, _MARGIN = 240, 200, 36


def compare(
    world: World, products: int, days: int, seed: int, progress: Callable[[int], None]
) -> list[Score]:
    goods = make_goods(world, products, days, seed)
    runs = {
        "uniform": baselines.uniform(goods, days, seed),
        "tiers": baselines.tiers(goods, days, seed),
        "lowtide": _by_lowtide(world, goods, days, seed, progress),
    }
    return [score(policy, goods, run, days) for policy, run in runs.items()]


def _by_lowtide(
    world: World, goods: list[Good], days: int, seed: int, progress: Callable[[int], None]
) -> Run:
    if not world.lists:
        return Scheduler(goods, seed).run(days, progress)
    whole = Run([[] for _ in goods], 0, 0, 0, 0)
    for n, lag in enumerate(LAGS):
        own = goods[n :: len(LAGS)]
        run = Scheduler(own, seed, Categories(own, lag, seed + n)).run(days, progress)
        whole.sightings[n :: len(LAGS)] = run.sightings
        whole.fetches += run.fetches
        whole.longest_wait = max(whole.longest_wait, run.longest_wait)
        whole.longest_hot_wait = max(whole.longest_hot_wait or 0, run.longest_hot_wait or 0)
        whole.untracked_interval = max(whole.untracked_interval, run.untracked_interval)
    return whole


def plot(scores: Mapping[str, list[Score]]) -> str:
    """An SVG with a panel for each world: the share of drops told within so many hours."""
    step = _WIDTH + _MARGIN
    panels = "".join(
        f'<g transform="translate({_MARGIN + n * step} {_MARGIN + 16})">'
        f"{''.join(_panel(*each))}</g>"
        for n, each in enumerate(scores.items())
    )
    width, height = len(scores) * step + _MARGIN, _HEIGHT + 2 * _MARGIN + 16
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>'
        f'<text x="{_MARGIN}" y="18" font-size="13">Share of drops told within so many hours</text>'
        f"{panels}</svg>\n"
    )


def _panel(world: str, scores: list[Score]) -> Iterator[str]:
    yield f'<text y="-8" font-weight="bold">{world}</text>'
    for percent in range(0, 101, 25):
        y = _HEIGHT * (100 - percent) // 100
        yield f'<path d="M0 {y}H{_WIDTH}" stroke="#e4e4e4"/>'
        yield f'<text x="-4" y="{y + 4}" text-anchor="end">{percent}%</text>'
    for hours in range(0, 25, 6):
        x = _WIDTH * hours // 24
        yield f'<text x="{x}" y="{_HEIGHT + 15}" text-anchor="middle">{hours}</text>'
    for n, (each, colour) in enumerate(zip(scores, _COLOURS, strict=True)):
        shares = enumerate(each.caught_within_h)
        points = " ".join(f"{_WIDTH * h // 24},{_HEIGHT * (1 - share):.1f}" for h, share in shares)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        y = _HEIGHT - 8 - 14 * n
        yield f'<text x="{_WIDTH - 60}" y="{y}" fill="{colour}">{each.policy}</text>'
