"""Flawed versions of Lowtide's parts, for the mutations that take more than a line."""

from collections.abc import Callable, Coroutine
from typing import Any

from msgspec.structs import replace

from actors.notifier.courier import Courier
from storage.ports import Commit, Database
from storage.tables.owners import HAND_OFFS, OWNERS


class _Wrapper:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __getattr__(self, name: str) -> Any:
        return getattr(self._db, name)


class NoEpochCheck(_Wrapper):
    """An owner's epoch record is written whatever it held."""

    async def commit(self, commit: Commit) -> None:
        for swap in [swap for swap in commit.swaps if swap.table is OWNERS]:
            commit.swaps.remove(swap)
            commit.put(swap.table, swap.record)
        await self._db.commit(commit)


class PositionApart(_Wrapper):
    """The input is consumed in one commit and its effects follow in another. Both are fenced."""

    async def commit(self, commit: Commit) -> None:
        fence: Any = next((swap for swap in commit.swaps if swap.table is OWNERS), None)
        if fence is not None and commit.writes:
            halfway = replace(fence.record, version=-fence.record.version)
            position = Commit().swap(OWNERS, fence.key, fence.version, halfway)
            posts = commit.writes.get(HAND_OFFS, {})
            for key in [key for key, record in posts.items() if record is None]:
                del posts[key]
                position.delete(HAND_OFFS, key)
            await self._db.commit(position)
            commit.swaps[commit.swaps.index(fence)] = fence._replace(version=halfway.version)
        await self._db.commit(commit)


def reload_without_results(
    courier: Courier, reload: Callable[[Courier], Coroutine[Any, Any, None]] = Courier.reload
) -> Coroutine[Any, Any, None]:
    """A failed commit is taken to have stored what came of the deliveries."""
    courier.committed(len(courier.results), 0)
    return reload(courier)
