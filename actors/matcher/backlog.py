"""Keeps a change that matches very many alerts from holding up the others.

Such a change is parked, with every later one of its subject, and parked subjects take turns at a
page each. Cursors live only in memory: after a restart the scan starts again, and alerts that have
seen the change ignore it.

The index gives alerts in the order of their levels, in which each lies on another page of the
store, and so does its notification. So a parked change first sweeps its alerts in the order of
their keys. That is only for speed: the scan that follows finds whatever the sweep left.
"""

from collections import OrderedDict
from functools import partial
from itertools import islice
from math import ceil
from typing import NamedTuple

from actors.core.inputs.size import TurnSize
from actors.core.messages import ToMatcher
from actors.matcher.batch import AlertBatch
from actors.matcher.matching import Cursors, match_alerts, match_page, reached_ids
from lowtide.changes import Change
from storage.ports import Reader, Span
from storage.queries import first_parts
from storage.tables.alerts import ALERTS, PARKED, Parked

_FIRST_PAGE = 200
_ALERTS_PER_TURN = 16_000
_FIRST_TURN_SHARE = 0.2
_TURN_S = 0.5  # large commits cost less for each alert, but every other change waits behind one
_SWEPT_MAX = 250_000
_SUBJECTS_PER_TURN = 20
_CHANGES_PER_SUBJECT = 200


class Resume(ToMatcher, frozen=True):
    """A chore: the next page of a parked subject."""

    room: int


class _Sweep(NamedTuple):
    number: int  # of the change
    ids: list[str]
    done: int = 0


class Backlog:
    def __init__(self, size: TurnSize) -> None:
        self._size = size
        self._parked: OrderedDict[str, Cursors] = OrderedDict()
        self._sweeps: dict[str, _Sweep] = {}
        self._share = _FIRST_TURN_SHARE  # of the most alerts that a turn may hold
        self._began_s: float | None = None

    def __len__(self) -> int:
        return len(self._parked)

    async def reload(self, db: Reader, keys: Span | None) -> None:
        self._sweeps.clear()
        self._parked = OrderedDict([(id, {}) async for id in first_parts(db, PARKED, keys=keys)])

    def chores(self, now_s: float) -> list[Resume]:
        subjects = list(islice(self._parked, _SUBJECTS_PER_TURN))
        if self._began_s is None:
            self._share = _FIRST_TURN_SHARE
        else:
            growth = _TURN_S / max(now_s - self._began_s, _TURN_S / 2)
            self._share = min(max(self._share * growth, _FIRST_TURN_SHARE / 4), 1)
        self._began_s = now_s if subjects else None
        return [Resume(subject, self._room(len(subjects))) for subject in subjects]

    def _room(self, subjects: int = 1) -> int:
        return ceil(_ALERTS_PER_TURN * min(self._share, self._size.share) / subjects)

    async def resume(self, batch: AlertBatch, resume: Resume) -> None:
        subject, room = resume.subject, resume.room
        cursors: Cursors | None = self._parked[subject]
        waiting = await batch.turn.db.scan(PARKED, Span.under(subject), limit=_CHANGES_PER_SUBJECT)
        if waiting and await self._sweep(batch, waiting[0].change, room):
            batch.turn.then(partial(self._parked.move_to_end, subject))
            return
        for parked in waiting:
            size, cursors = await match_page(batch, parked.change, cursors or {}, room, bulk=True)
            if cursors is not None:
                break
            batch.turn.delete(PARKED, PARKED.key(parked))
            room -= size
        if not waiting or (cursors is None and len(waiting) < _CHANGES_PER_SUBJECT):
            batch.turn.then(partial(self._parked.pop, subject))
            batch.turn.then(partial(self._sweeps.pop, subject, None))
        else:
            batch.turn.then(partial(self._park, subject, cursors or {}))

    async def _sweep(self, batch: AlertBatch, change: Change, room: int) -> bool:
        """False once there is nothing left to sweep."""
        sweep = self._sweeps.get(change.subject)
        if sweep is None or sweep.number != change.number:
            ids = await reached_ids(batch, change, _SWEPT_MAX // len(self._parked))
            sweep = _Sweep(change.number, ids if len(ids) > room else [])
        if page := sweep.ids[sweep.done : sweep.done + room]:
            await match_alerts(batch, change, await batch.turn.db.get(ALERTS, page), bulk=True)
        after = _Sweep(change.number, sweep.ids if page else [], sweep.done + room)
        batch.turn.then(partial(self._sweeps.__setitem__, change.subject, after))
        return bool(page)

    async def admit(self, batch: AlertBatch, changes: list[Change]) -> None:
        """Match new changes at once, as far as one commit can hold them."""
        room = self._room()
        parked_now: set[str] = set()
        for change in changes:
            if change.subject in parked_now:
                pass
            elif change.subject in self._parked:
                # Its last page may be in this very turn, whose effects run in order.
                batch.turn.then(partial(self._parked.setdefault, change.subject, {}))
            else:
                page = await match_page(batch, change, {}, min(room, _FIRST_PAGE), bulk=False)
                room -= page.size
                if page.cursors is None:
                    continue
                batch.turn.then(partial(self._park, change.subject, page.cursors))
            parked_now.add(change.subject)
            batch.turn.put(PARKED, Parked(change))

    def _park(self, subject: str, cursors: Cursors) -> None:
        self._parked[subject] = cursors
        self._parked.move_to_end(subject)
