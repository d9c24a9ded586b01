"""How far an install is believed. Only fetches move it, and nothing ever tells the install."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from lowtide.times import DAY

TRUSTED_FROM = 50

_SCORE_MAX = 100
_IGNORED_FROM = -40
_FOR_NEWS = 17
_ECHO_CEILING = 20  # repeating known prices can never make an install trusted
_FORGIVEN_PER_DAY = 5


class Finding(StrEnum):
    NEWS = "news"  # it reported a change, and a fetch bore it out
    ECHO = "echo"  # it reported the known price, and a fetch bore it out
    CONTRADICTED = "contradicted"


class Trust(Struct, frozen=True, omit_defaults=True):
    install: str
    score: int = 0
    blamed_at: int = 0
    blamed_for: str = ""  # a shop

    @property
    def trusted(self) -> bool:
        return self.score >= TRUSTED_FROM

    def ignored(self, now: int) -> bool:
        return self._score(now) <= _IGNORED_FROM

    def after(self, finding: Finding, shop: str, now: int) -> "Trust":
        if finding is Finding.NEWS:
            return replace(self, score=min(self.score + _FOR_NEWS, _SCORE_MAX))
        if finding is Finding.ECHO:
            return replace(self, score=self.score + (self.score < _ECHO_CEILING))
        score = self._score(now)
        # One shop's pages being misread is one event, so more of them cost little that day.
        if shop == self.blamed_for and now - self.blamed_at < DAY:
            return replace(self, score=max(min(score, TRUSTED_FROM) - 1, -_SCORE_MAX))
        return Trust(self.install, max(min(score, score // 2) - 20, -_SCORE_MAX), now, shop)

    def _score(self, now: int) -> int:
        if self.score >= 0:
            return self.score
        return min(self.score + max(now - self.blamed_at, 0) // DAY * _FORGIVEN_PER_DAY, 0)
