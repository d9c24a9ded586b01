"""Which of the prices that the shop served Lowtide must take, and which it may.

A *spell* is a product's time at one true price, on its own page. Typos, cut bodies and instalments
are part of none. A *jump*, a move of over 30%, may be taken only after a second look, and a price
in new markup may be held too. Where such a price stood only briefly, more than one choice is right.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sim.shop import Served

LASTING_FETCHES = 5
"""Among crashes, a price served this often has lasted. So has the final one."""

WAITS_IN_NEW_MARKUP = 3

# Lowtide times a wait by when pages reach it, which is a little after they were served.
_SLACK_S = 2


@dataclass(eq=False)
class Spell:
    cents: int
    first: float
    last: float
    fetches: int = 0
    new_markup: bool = False
    after_flaw: bool = False

    def __str__(self) -> str:
        return f"{self.cents} served at {self.first:.3f}"


class Taken(NamedTuple):
    spell: Spell
    since: float  # when the move was first served, at this price or one that agrees
    jump: bool = False
    new_markup: bool = False
    after_hold: bool = False

    @property
    def may_be_held(self) -> bool:
        return self.jump or self.new_markup


class _Choice(NamedTuple):
    taken: list[Taken]
    held: tuple[Spell, ...] = ()


def spells_of(served: Iterable[Served]) -> dict[int, list[Spell]]:
    spells: dict[int, list[Spell]] = defaultdict(list)
    flawed = set()
    for page in served:
        if not page.is_own:
            continue
        if page.flaw:
            flawed.add(page.product)
            continue
        so_far = spells[page.product]
        if not so_far or so_far[-1].cents != page.cents:
            so_far.append(Spell(page.cents, page.at, page.at, after_flaw=page.product in flawed))
        flawed.discard(page.product)
        spell = so_far[-1]
        spell.last, spell.fetches = page.at, spell.fetches + 1
        spell.new_markup |= page.new_markup
    return spells


def choices(
    spells: Sequence[Spell], wait_s: float, logged: Collection[Spell] | None = None
) -> list[list[Taken]]:
    """Every right choice among one product's spells. `wait_s` comes before a second look.

    After crashes, `logged` holds the spells that entered its history.
    """
    possible = [_Choice([])]
    for spell in spells:
        final = spell is spells[-1]
        possible = [
            after for choice in possible for after in _meet(choice, spell, final, wait_s, logged)
        ]
    return [choice.taken for choice in possible]


def _meet(
    choice: _Choice, spell: Spell, final: bool, wait_s: float, logged: Collection[Spell] | None
) -> Iterator[_Choice]:
    taken = _as_taken(choice, spell)
    stood_s = spell.last - taken.since
    wait_max_s = wait_s * (WAITS_IN_NEW_MARKUP if taken.new_markup else 1) + _SLACK_S
    must = not taken.may_be_held or stood_s >= wait_max_s
    may = not taken.jump or stood_s >= max(wait_s - _SLACK_S, wait_s / 2)
    if logged is not None:
        must = may = (must and spell.fetches >= LASTING_FETCHES) or (may and spell in logged)
    if must or final:
        choice.taken.append(taken)
        yield _Choice(choice.taken)
        return
    if may:
        yield _Choice([*choice.taken, taken])
    yield _Choice(choice.taken, (*choice.held, spell))


def _as_taken(choice: _Choice, spell: Spell) -> Taken:
    if not choice.taken or (before := choice.taken[-1].spell).cents == spell.cents:
        return Taken(spell, spell.first, after_hold=bool(choice.held))
    jump = _is_far(before.cents, spell.cents)
    agreeing = [
        each
        for each in (*choice.held, spell)
        if (each.cents < before.cents) == (spell.cents < before.cents)
        and not _is_far(each.cents, spell.cents)
    ]
    new_markup = any(each.new_markup for each in (before, *agreeing))
    return Taken(spell, (agreeing[0] if jump else spell).first, jump, new_markup, bool(choice.held))


def _is_far(old: int, new: int) -> bool:
    return 10 * abs(new - old) > 3 * old
