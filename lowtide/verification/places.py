"""Where a shop's pages have had their price. The reader takes it as evidence for the next page."""

from collections.abc import Iterable

from msgspec import Struct, field

_WINS_TO_COUNT = 2  # so that a page is never its own evidence
_KEPT = 8
_COUNTED = 32


class Places(Struct, frozen=True, omit_defaults=True):
    wins: dict[str, int] = field(default_factory=dict)  # products by place, the latest first
    corrected: tuple[str, ...] = ()  # by an admin, the latest first

    @property
    def won(self) -> tuple[str, ...]:
        return tuple(sorted([place for place in self.wins if self.has_won(place)][:_KEPT]))

    def has_won(self, place: str) -> bool:
        return self.wins.get(place, 0) >= _WINS_TO_COUNT

    def after(self, won: Iterable[str], chosen: Iterable[tuple[str, str]]) -> "Places":
        """`chosen` pairs each place that an admin turned down with the one that was chosen."""
        wins, corrected = dict(self.wins), self.corrected
        for place in won:
            wins = {place: wins.pop(place, 0) + 1} | wins
        for wrong, right in chosen:
            wins.pop(wrong, None)
            others = (each for each in corrected if each not in (wrong, right))
            corrected = (right, *others) if right else tuple(others)
        return Places(dict(list(wins.items())[:_COUNTED]), corrected[:_KEPT])
