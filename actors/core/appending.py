"""Puts messages in the log, each in the partition of the shard that owns its subject."""

from collections.abc import Sequence

import msgspec

from actors.core.context import Peers
from actors.core.messages import ToShard
from actors.core.roster import Roster
from storage.ports import Log, Reader
from storage.tables.owners import OWNERS


async def append(log: Log, roster: Roster, peers: Peers, messages: Sequence[ToShard]) -> None:
    partitions: dict[int, list[ToShard]] = {}
    for message in messages:
        partitions.setdefault(roster.partition(message.subject), []).append(message)
    await log.append({n: msgspec.json.encode(each) for n, each in partitions.items()})
    for partition in partitions:
        peers.wake(f"shard-{partition}")


async def backlogs(db: Reader, log: Log, roster: Roster) -> list[int]:
    """How many entries each shard has yet to read."""
    shards = roster.names("shard")
    positions = {name: each.position for name, each in (await db.get(OWNERS, shards)).items()}
    return [await log.backlog(n, positions.get(name)) for n, name in enumerate(shards)]
