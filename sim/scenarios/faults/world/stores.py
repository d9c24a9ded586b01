"""The stores in memory, as one process sees them across a network that fails."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from sim.scenarios.faults.model.events import Appended, Committed, Wiped
from sim.scenarios.faults.world.cluster import Cluster
from sim.scenarios.faults.world.loop import Process, at_once
from sim.scenarios.faults.world.stage import SkewedClock
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit, Conflict, Position, Unavailable

# Other actors can run only while a read waits, but each wait costs as much as the read.
_WAITING_READS_SHARE = 0.25


class _Remote:
    """Passes every call on to the store, after the faults that any call can meet."""

    _title: str

    def __init__(self, cluster: Cluster, process: Process, store: object) -> None:
        self._cluster, self._stage, self._process = cluster, cluster.stage, process
        self._store = store

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
        stage, method = self._stage, getattr(self._store, name)

        async def read(*args: Any, **options: Any) -> Any:
            if self._down or stage.strikes("read fails", self._process):
                await self._refuse()
            result = await method(*args, **options)
            if stage.strikes("slow read", self._process):
                await stage.pause(0.05, 0.5)
            elif stage.random.random() < _WAITING_READS_SHARE:
                await stage.pause(0, 0.03)
            return result

        setattr(self, name, read)
        return read

    @property
    def _down(self) -> bool:
        return self._stage.suffers("store down", self._title)

    async def _refuse(self) -> None:
        await self._stage.pause(0.001, 0.5)
        raise Unavailable(f"the {self._title} does not answer")

    async def _write(self, verb: str, land: Callable[[], Exception | None]) -> None:
        """A write that has left its process lands even if that process dies or freezes."""
        stage, process = self._stage, self._process
        if self._down or stage.strikes(f"{verb} refused", process):
            await self._refuse()
        if stage.strikes(f"{verb} lands late", process):
            stage.later(stage.random.uniform(0.3, 3), land)
            await self._refuse()
        answer: asyncio.Future[Exception | None] = stage.loop.create_future()
        delay_s = stage.random.uniform(0.001, 0.02)
        if self._mortal and stage.strikes(f"takeover during {verb}", process):
            stage.later(0, self._cluster.take_over, process)
            delay_s += stage.random.uniform(0, 1)
        stage.later(delay_s, self._arrive, verb, land, answer)
        if error := await answer:
            raise error

    @property
    def _mortal(self) -> bool:
        return self._process.alive and self._process in self._cluster.actors

    def _arrive(
        self,
        verb: str,
        land: Callable[[], Exception | None],
        answer: asyncio.Future[Exception | None],
    ) -> None:
        stage, process = self._stage, self._process
        if self._mortal and stage.strikes(f"crash before {verb}", process):
            self._cluster.crash(process)
            return
        error = land()
        if self._mortal and stage.strikes(f"crash after {verb}", process):
            self._cluster.crash(process)
        elif stage.strikes(f"{verb} reply lost", process):
            error = Unavailable(f"the {self._title} did not confirm the {verb}")
        if not answer.done():
            answer.set_result(error)


class FaultyDatabase(_Remote):
    _title = "database"
    _store: MemoryDatabase

    def __init__(
        self, cluster: Cluster, process: Process, store: object, clock: SkewedClock
    ) -> None:
        super().__init__(cluster, process, store)
        self._clock = clock

    async def commit(self, commit: Commit) -> None:
        await self._write("commit", partial(self._land, commit, *self._clock.last_read))

    def _land(self, commit: Commit, at: int, began_s: float) -> Conflict | None:
        try:
            at_once(self._store.commit(commit))
        except Conflict as conflict:
            self._stage.trace(f"{self._process} conflicts: {conflict}")
            return conflict
        writes = {table.name: dict(records) for table, records in commit.writes.items()}
        for swap in commit.swaps:
            writes.setdefault(swap.table.name, {})[swap.key] = swap.record
        self._stage.tell(Committed(str(self._process), writes, at, began_s))
        return None


class FaultyLog(_Remote):
    _title = "log"
    _store: "WatchedLog"

    async def append(self, bodies: Mapping[int, bytes]) -> None:
        await self._write("append", lambda: self._store.land(bodies, str(self._process)))


class WatchedLog(MemoryLog):
    def __init__(self, tell: Callable[[Appended | Wiped], None]) -> None:
        super().__init__()
        self._tell = tell
        self._ends: dict[int, Position] = {}

    def land(self, bodies: Mapping[int, bytes], writer: str) -> None:
        at_once(self.append(bodies))
        for partition in bodies:
            (entry,) = at_once(self.read(partition, self._ends.get(partition), 2))
            end = self._ends[partition] = entry.position
            self._tell(Appended(writer, f"shard-{partition}", end.log, end.offset, entry.body))

    def wipe(self) -> None:
        at_once(self.clear())
        self._ends.clear()
        self._tell(Wiped())
