"""One owner's walk through its records, a page in each turn.

Its epoch record keeps the latest time that it has committed at until the walk is over. So a clock
that is corrected while Lowtide is off is noticed too, and a walk that a crash ends begins again.
"""

import logging
from functools import partial

from actors.core.context import Context
from actors.core.roster import role_of
from actors.core.turn import Turn
from actors.rewinding.tables import STEPS
from lowtide.rewinding import Rewind, is_ahead
from lowtide.times import in_words
from storage.ports import Span, Unavailable

logger = logging.getLogger(__name__)


class Sweep:
    def __init__(self, owner: str, context: Context) -> None:
        self._context, self._steps = context, STEPS.get(role_of(owner), ())
        self._keys = context.roster.keys(owner) or Span()
        self._latest = 0
        self._place: tuple[int, str | None] | None = None  # a step, and the last key done in it
        self.went_back = 0  # by how much, while that is being corrected

    @property
    def under_way(self) -> bool:
        return self._place is not None

    @property
    def problem(self) -> str | None:
        if not self.went_back:
            return None
        return f"the clock went back {in_words(self.went_back)}; stored times are being corrected"

    def take_over(self, latest: int | None) -> None:
        """With no record of the last owner's clock, a walk is the only way to be sure."""
        self._latest, self._place = latest or 0, (0, None) if latest is None else None

    def notice(self, now: int) -> bool:
        """True if the clock has just gone back."""
        if not is_ahead(self._latest, now):
            self._latest = max(self._latest, now)
            return False
        self.went_back, self._latest, self._place = self._latest - now, now, (0, None)
        return True

    async def stage_page(self, turn: Turn) -> bool:
        """True if it is the last."""
        assert self._place is not None
        number, after = self._place
        place = None
        if number < len(self._steps):
            table, rewind, size = self._steps[number]
            page = await turn.db.scan(table, self._keys.after(after), limit=size)
            place = (number, table.key(page[-1])) if len(page) == size else (number + 1, None)
            clock = Rewind(turn.now, certain=bool(self.went_back))
            for record in page:
                try:
                    if (corrected := await rewind(turn, self._context, record, clock)) != record:
                        turn.put(table, corrected)
                except Unavailable:
                    raise
                except Exception:  # one record must not stall its owner
                    logger.exception("The times of %s %s stay wrong", table.name, table.key(record))
        turn.then(partial(self._reached, place))
        return place is None

    def _reached(self, place: tuple[int, str | None] | None) -> None:
        self._place = place
        if place is None:
            self.went_back = 0
