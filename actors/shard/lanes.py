"""Reads a shard's own places in lanes, from indexes that all shards share."""

from collections.abc import Mapping

from actors.budget.protocol import HostLane
from lowtide.scheduling.lanes import Lane
from storage.ports import Reader, Span
from storage.queries import first_entries
from storage.tables.products import LANE_INDEXES, LaneRange, Place, in_lanes, lane_and_place

_PAGE = 500
_PAGES_PER_SURVEY = 20
_ANY_TIME = (-(2**63), 2**63 - 1)
_NO_TIME = (2**63 - 1, -(2**63))


class LaneReader:
    """It remembers between which times its places lie, to pass a stalled shard's only once."""

    def __init__(self, db: Reader, keys: Span | None) -> None:
        self._db, self._keys = db, keys
        self._bounds: dict[HostLane, tuple[int, int]] = {}
        self._unsurveyed = dict.fromkeys(LANE_INDEXES, Span())

    def forget(self) -> None:
        """After writes that it was not told of."""
        self._bounds, self._unsurveyed = {}, dict.fromkeys(LANE_INDEXES, Span())

    @property
    def surveying(self) -> bool:
        return bool(self._unsurveyed)

    async def survey(self) -> dict[HostLane, int]:
        """The earliest place in each of some more of the lanes that hold any."""
        # A copy, so that a read that fails loses nothing.
        before, left = self._unsurveyed, dict(self._unsurveyed)
        heads: dict[HostLane, int] = {}
        for _ in range(_PAGES_PER_SURVEY):
            if index := next(iter(left), None):
                firsts, rest = await first_entries(
                    self._db, index, left.pop(index), parts=2, keys=self._keys, limit=_PAGE
                )
                heads |= {key: place.since for key, place in map(lane_and_place, firsts)}
                if rest:
                    left[index] = rest
        if self._unsurveyed is before:
            self._unsurveyed = left
        return heads

    def placed(self, host: str, lane: Lane, since: int) -> None:
        if bounds := self._bounds.get((host, lane)):
            self._bounds[host, lane] = min(bounds[0], since), max(bounds[1], since)

    async def read(self, limits: Mapping[HostLane, int]) -> dict[HostLane, list[Place]]:
        before = {key: self._bounds.get(key, _ANY_TIME) for key in limits}
        if self._keys is not None:
            self._bounds |= dict.fromkeys(limits, _NO_TIME)  # commits made meanwhile widen them
        ranges = {key: LaneRange(limit, *before[key]) for key, limit in limits.items()}
        try:
            found = await in_lanes(self._db, ranges, keys=self._keys)
        except BaseException:
            self._bounds = {}
            raise
        for key, places in found.items():
            if places:
                self.placed(*key, places[0].since)
                self.placed(*key, places[-1].since if len(places) < limits[key] else before[key][1])
        return found
