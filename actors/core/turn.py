"""The work of one pass of an owner's loop, which becomes one commit or nothing."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from actors.core.messages import Message
from actors.core.metrics import Counts
from storage.ports import Commit, R, Reader, Scan, Span, Table


class Turn:
    """Reads through it see its own writes. Nothing is kept from one turn to the next."""

    def __init__(self, db: Reader, now: int, share: float = 1) -> None:
        self.db = db
        self.now = now
        self.share = share  # of its usual step that a chore may take, to keep the commit small
        self.commit = Commit()
        self.outbox: list[Message] = []
        self.bulk_outbox: list[Message] = []  # overtaken by the ordinary outbox
        self.counts = Counts()
        self.effects: list[Callable[[], object]] = []
        self._seen: dict[Table[Any], dict[str, Any]] = {}

    async def load(self, table: Table[R], keys: Iterable[str]) -> None:
        """Fetch in one round trip what `get` will be asked for."""
        seen = self._seen.setdefault(table, {})
        missing = dict.fromkeys(key for key in keys if key not in seen)
        if missing:
            seen.update(missing, **await self.db.get(table, missing))

    async def get(self, table: Table[R], key: str) -> R | None:
        if key not in self._seen.get(table, ()):
            await self.load(table, (key,))
        record: R | None = self._seen[table][key]
        return record

    async def scan(self, table: Table[R], span: Span, **how: Unpack[Scan]) -> list[R]:
        staged, wider = self._staged(table, span, how)
        stored = {table.key(record): record for record in await self.db.scan(table, span, **wider)}
        records = stored | staged
        return [records[key] for key in _first_keys(records, how)]

    async def entries(self, table: Table[R], span: Span, **how: Unpack[Scan]) -> list[str]:
        staged, wider = self._staged(table, span, how)
        stored = dict.fromkeys(await self.db.entries(table, span, **wider), True)
        return _first_keys(stored | staged, how)

    def _staged(self, table: Table[R], span: Span, how: Scan) -> tuple[dict[str, Any], Scan]:
        """The writes in a span, and a scan that is long enough to make up for their deletions."""
        writes = self.commit.writes.get(table, {})
        staged = {key: record for key, record in writes.items() if span.start <= key < span.stop}
        deleted = sum(record is None for record in staged.values())
        return staged, {**how, "limit": how["limit"] + deleted}

    def put(self, table: Table[R], record: R) -> None:
        key = table.key(record)
        self._seen.setdefault(table, {})[key] = record
        self.commit.writes.setdefault(table, {})[key] = record

    def insert(self, table: Table[R], record: R) -> None:
        """For a record that others may claim too: the turn is redone if one of them is first."""
        key = table.key(record)
        if key in self.commit.writes.get(table, ()):
            self.put(table, record)  # this turn has made sure of the key already
        else:
            self._seen.setdefault(table, {})[key] = record
            self.commit.insert(table, record)

    def require_absent(self, table: Table[R], record: R) -> None:
        """The turn is redone if another stores a record with this one's key first."""
        self.insert(table, record)
        self.delete(table, table.key(record))

    def delete(self, table: Table[R], key: str) -> None:
        self._seen.setdefault(table, {})[key] = None
        self.commit.delete(table, key)

    def send(self, message: Message, *, bulk: bool = False) -> None:
        (self.bulk_outbox if bulk else self.outbox).append(message)

    def then(self, effect: Callable[[], object]) -> None:
        """Change the owner's memory only once the commit is known to have happened."""
        self.effects.append(effect)

    def take_effect(self) -> None:
        for effect in self.effects:
            effect()


def _first_keys(records: dict[str, Any], how: Scan) -> list[str]:
    kept = (key for key, record in records.items() if record is not None)
    return sorted(kept, reverse=how.get("reverse", False))[: how["limit"]]
