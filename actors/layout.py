"""Changes the number of shards and notifiers between runs, and loses nothing.

Records are found by their slots, so they stay where they are. Only input that is still waiting
is addressed to an owner by name. A move has three steps:

1. One commit records the new counts as unfinished and fences every owner.
2. Waiting hand-offs, and then log entries, are carried over to their new owners in their old
   order. An inbox takes what was carried over before anything else.
3. A last commit marks the move finished. Until then no actor starts.

Every commit swaps the layout, so a move may be interrupted anywhere or run by several gateways.
"""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from actors.core.roster import Roster, number_of, role_of
from actors.core.routing import SPLIT_ROLES, readdress
from lowtide.errors import UserError
from lowtide.settings import Actors
from storage.ports import Commit, Conflict, Database, Log, Reader, Span, sortable
from storage.queries import find, pages, read_all
from storage.tables import owners as tables
from storage.tables.owners import CARRIED_OVER, HandOff, Layout, OwnerEpoch

_KEY = "layout"
_BATCHES_PER_COMMIT = 32


async def is_arranged(db: Reader, actors: Actors) -> bool:
    return _matches(await find(db, tables.LAYOUT, _KEY), actors)


async def require_arranged(db: Reader, actors: Actors) -> None:
    if not await is_arranged(db, actors):
        raise UserError("another `lowtide serve` has changed the number of shards or notifiers")


async def arrange(db: Database, log: Log, actors: Actors) -> None:
    """Returns once the stored layout is the one that `actors` asks for."""
    while not _matches(layout := await find(db, tables.LAYOUT, _KEY), actors):
        with suppress(Conflict):  # another gateway took this step first
            if layout and layout.moving:
                # Even towards other counts, since only a finished move leaves input in order.
                await _Move(db, log, layout).finish()
            else:
                await _begin(db, layout, actors)


def _matches(layout: Layout | None, actors: Actors) -> bool:
    wanted = (actors.shards, actors.notifiers, 0)
    return layout is not None and (layout.shards, layout.notifiers, layout.moving) == wanted


def _roster(layout: Layout) -> Roster:
    return Roster(Actors(shards=layout.shards, notifiers=layout.notifiers))


async def _epoch_records(db: Reader, *roles: str) -> dict[str, OwnerEpoch]:
    found = [await read_all(db, tables.OWNERS, Span.prefix(f"{role}-")) for role in roles]
    return {each.name: each for records in found for each in records}


async def _begin(db: Database, old: Layout | None, actors: Actors) -> None:
    version = old.version + 1 if old else 1
    new = Layout(actors.shards, actors.notifiers, version=version, moving=version)
    commit = Commit().swap(tables.LAYOUT, _KEY, old.version if old else None, new)
    # Epoch records are never deleted: they name every partition ever used, and keep its position.
    epoch_records = await _epoch_records(db, *SPLIT_ROLES)
    # Orders are numbered from the epoch, and a product ignores any below the last that it saw.
    epoch = max((epoch_record.epoch for epoch_record in epoch_records.values()), default=0) + 1
    # Any owner may inherit records that were written under any other's clock.
    times = [epoch_record.latest for epoch_record in epoch_records.values()]
    latest = None if None in times else max(filter(None, times), default=0)
    for name, epoch_record in epoch_records.items():
        fenced = replace(epoch_record, epoch=epoch, version=epoch_record.version + 1, latest=latest)
        commit.swap(tables.OWNERS, name, epoch_record.version, fenced)
    for name in _roster(new).names(*SPLIT_ROLES):
        if name not in epoch_records:
            commit.insert(tables.OWNERS, OwnerEpoch(name, epoch, version=1, latest=latest))
    await db.commit(commit)


class _Move:
    def __init__(self, db: Database, log: Log, layout: Layout) -> None:
        self._db, self._log, self._layout = db, log, layout
        self._roster = _roster(layout)

    async def finish(self) -> None:
        await self._carry_hand_offs()
        for epoch_record in (await _epoch_records(self._db, "shard")).values():
            await self._carry_partition(epoch_record)
        await self._commit(Commit(), finished=True)

    async def _carry_hand_offs(self) -> None:
        began = sortable(self._layout.moving)
        async for page in pages(self._db, tables.HAND_OFFS, Span(), size=_BATCHES_PER_COMMIT):
            left = [each for each in page if each.sender != CARRIED_OVER or each.sequence < began]
            if left:
                commit = self._carrying([(role_of(h.receiver), h.messages) for h in left])
                for hand_off in left:
                    commit.delete(tables.HAND_OFFS, tables.HAND_OFFS.key(hand_off))
                await self._commit(commit)

    async def _carry_partition(self, shard: OwnerEpoch) -> None:
        partition = number_of(shard.name)
        while entries := await self._log.read(partition, shard.position, _BATCHES_PER_COMMIT):
            commit = self._carrying([("shard", e.body.decode(errors="replace")) for e in entries])
            read = replace(shard, version=shard.version + 1, position=entries[-1].position)
            await self._commit(commit.swap(tables.OWNERS, shard.name, shard.version, read))
            shard = read
        if shard.position:
            await self._log.trim(partition, shard.position)

    def _carrying(self, batches: Sequence[tuple[str, str]]) -> Commit:
        commit = Commit()
        for number, (role, batch) in enumerate(batches):
            sequence = f"{sortable(self._layout.version)}.{number:08d}"
            for receiver, messages in readdress(self._roster, role, batch):
                commit.put(tables.HAND_OFFS, HandOff(receiver, CARRIED_OVER, sequence, messages))
        return commit

    async def _commit(self, commit: Commit, *, finished: bool = False) -> None:
        old = self._layout
        new = replace(old, version=old.version + 1, moving=0 if finished else old.moving)
        await self._db.commit(commit.swap(tables.LAYOUT, _KEY, old.version, new))
        self._layout = new
