"""A commit is a transaction of two round trips, and a read is one.

Motor is imported here alone, and used through calls that PyMongo's AsyncMongoClient also has.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar, Unpack
from urllib.parse import urlsplit

import msgspec
import pymongo
from motor.motor_asyncio import AsyncIOMotorClient as Client
from motor.motor_asyncio import AsyncIOMotorClientSession as Session
from motor.motor_asyncio import AsyncIOMotorDatabase
from pymongo import errors
from pymongo.read_concern import ReadConcern

from lowtide.errors import UserError
from lowtide.ids import digest
from storage.adapters.mongo import documents, failures
from storage.adapters.mongo.documents import Document, field_of, range_query, to_record
from storage.adapters.mongo.failures import DEADLINE_S, code_of, deadline, unless, wrote_nothing
from storage.adapters.mongo.sharing import SharedGets
from storage.adapters.outliving import outliving
from storage.formats import STAMPS
from storage.ports import (
    Commit,
    Conflict,
    Order,
    R,
    Range,
    Reader,
    Scan,
    Span,
    Table,
    table_and_index,
)

T = TypeVar("T")

_RETRY_S = 0.02
_RANGES_PER_READ = 100  # a pipeline may have 1,000 stages, and a range takes five
_ENTRIES_PER_REPLY = 100_000
_ABANDONED_S = 1.5
_BYTES_LIKE_A_RECORD = 8192
_WIRE_VERSION_8_0 = 25


class MongoReader:
    def __init__(
        self, database: AsyncIOMotorDatabase[Document], session: Session | None = None
    ) -> None:
        # Under any other read concern, one read could see half of a commit.
        self._reads = database.with_options(read_concern=ReadConcern("snapshot"))
        self._session = session
        self._gets: dict[Table[Any], SharedGets] = {}

    async def _find(self, table: Table[Any], field: str, query: Document) -> list[Document]:
        if not (limit := query["limit"]):
            return []  # MongoDB would take it for no limit
        with deadline(min(limit, 1000)):
            cursor = self._reads[table.name].find(
                projection={field: 1}, batch_size=limit, session=self._session, **query
            )
            return list(await cursor.to_list(None))

    async def get(self, table: Table[R], keys: Iterable[str]) -> dict[str, R]:
        if not (wanted := list(keys)):
            return {}
        if table not in self._gets:
            self._gets[table] = SharedGets(partial(self._documents, table))
        found = await self._gets[table].get(wanted)
        return {key: to_record(table, found[key]) for key in wanted if key in found}

    async def _documents(self, table: Table[Any], keys: list[str]) -> dict[str, Document]:
        query = {"filter": {"_id": {"$in": keys}}, "limit": len(keys)}
        return {document["_id"]: document for document in await self._find(table, "record", query)}

    async def scan(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[R]:
        table, index = table_and_index(order)
        found = await self._find(table, "record", range_query(span, index=index, **how))
        return [to_record(table, document) for document in found]

    async def entries(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[str]:
        table, index = table_and_index(order)
        field = field_of(index)
        found = await self._find(table, field, range_query(span, index=index, **how))
        return [document[field] for document in found]

    async def entries_each(
        self,
        order: Order[R],
        ranges: Sequence[Range],
        *,
        reverse: bool = False,
        keys: Span | None = None,
    ) -> list[list[str]]:
        table, index = table_and_index(order)
        queries = [
            (n, range_query(span, limit, index, reverse, keys))
            for n, (span, limit) in enumerate(ranges)
            if limit
        ]
        found: list[list[str]] = [[] for _ in ranges]
        for start in range(0, len(queries), _RANGES_PER_READ):
            pipeline = documents.union_of(table, queries[start : start + _RANGES_PER_READ])
            with deadline(1000):
                cursor = self._reads[table.name].aggregate(
                    pipeline, session=self._session, batchSize=_ENTRIES_PER_REPLY
                )
                for document in await cursor.to_list(None):
                    found[document["range"]].append(document["entry"])
        return [sorted(entries, reverse=reverse) for entries in found]  # a union promises no order


class MongoDatabase(MongoReader):
    def __init__(self, url: str) -> None:
        try:
            # The server lists clients by name, which is how those of one database find each other.
            self._family = f"lowtide/{digest(urlsplit(url).path.strip('/') or 'lowtide')}/"
            self.client_name = self._family + secrets.token_hex(4)
            self._client: Client[Document] = Client(
                url,
                appname=self.client_name,
                w="majority",
                journal=True,
                readPreference="primary",
                serverSelectionTimeoutMS=DEADLINE_S * 1000,
                # A member that falls silent is given up in 7 s, not 30, and is soon tried again.
                heartbeatFrequencyMS=2000,
                connectTimeoutMS=5000,
            )
            self._database = self._client.get_default_database("lowtide")
        except (errors.PyMongoError, ValueError) as error:
            raise UserError(f"`database` is not a usable MongoDB URL: {error}") from None
        super().__init__(self._database)
        self._transactions: set[asyncio.Future[Any]] = set()

    @classmethod
    async def open(cls, url: str, tables: Sequence[Table[Any]]) -> "MongoDatabase":
        database = cls(url)
        try:
            await database._check_server()
            await database.prepare([STAMPS, *(table for table in tables if table is not STAMPS)])
        except BaseException:
            await database.close()
            raise
        return database

    async def _check_server(self) -> None:
        with deadline():
            hello = await self._client.admin.command("hello")
        if "setName" not in hello:
            raise UserError(
                "this MongoDB is not a replica set, so it has no transactions: start mongod with"
                " --replSet and run rs.initiate() (one node is enough)"
            )
        if hello["maxWireVersion"] < _WIRE_VERSION_8_0:
            raise UserError("this MongoDB is too old: Lowtide needs version 8.0 or later")

    async def prepare(self, tables: Sequence[Table[Any]]) -> None:
        with deadline(None):  # a new index takes as long to build as its table is large
            present = await self._database.list_collection_names()
            for table in tables:
                if table.indexes:
                    await self._database[table.name].create_indexes(documents.index_models(table))
                elif table.name not in present:
                    with unless(failures.NAMESPACE_EXISTS):
                        await self._database.command("create", table.name)

    async def commit(self, commit: Commit) -> None:
        if commit:
            writes = documents.to_writes(commit, self._database.name)
            await self._transact(
                lambda session: self._write(session, commit, *writes), _weight(commit)
            )

    async def _write(
        self, session: Session, commit: Commit, writes: list[documents.Write], expected: int
    ) -> None:
        try:
            result = await self._client.bulk_write(writes, session=session)  # type: ignore[arg-type]
            if result.matched_count + result.upserted_count == expected:
                return
        except errors.PyMongoError as error:
            if code_of(error) != failures.DUPLICATE_KEY:
                raise
        swapped = " or ".join(f"{swap.table.name} {swap.key}" for swap in commit.swaps[:5])
        raise Conflict(f"{swapped} has changed")

    async def _transact(self, work: Callable[[Session], Awaitable[T]], records: int) -> T:
        # Cancelling would end the session under a thread that is still writing through it.
        transaction = outliving(self._attempts(work, records))
        self._transactions.add(transaction)
        transaction.add_done_callback(self._transactions.discard)
        return await asyncio.shield(transaction)

    async def _attempts(self, work: Callable[[Session], Awaitable[T]], records: int) -> T:
        started = swept = time.monotonic()
        with deadline(records):
            while True:
                try:
                    session = await self._client.start_session()
                    async with session, session.start_transaction():
                        return await work(session)
                except errors.PyMongoError as error:
                    now = time.monotonic()
                    if not wrote_nothing(error) or now > started + DEADLINE_S:
                        raise
                    if code_of(error) == failures.WRITE_CONFLICT and now > swept + _ABANDONED_S / 3:
                        swept = now
                        await self._end_abandoned_transactions()
                await asyncio.sleep(_RETRY_S)

    async def _end_abandoned_transactions(self) -> None:
        """A process killed in mid-commit would keep its successor waiting for a minute or more.

        Ending a transaction that was merely slow is safe: it fails whole, and is made again.
        """
        idle = {
            "type": "idleSession",
            "transaction.timeInactiveMicros": {"$gt": _ABANDONED_S * 1e6},
        }
        if sessions := [{"id": found["lsid"]["id"]} for found in await self._activity(idle)]:
            await self._client.admin.command("killSessions", sessions)

    async def other_clients(self) -> list[str]:
        # A client that has gone leaves its idle sessions, and for some seconds its last "hello".
        others = {"type": "op", "appName": {"$ne": self.client_name}, "active": False}
        with deadline():
            return sorted({op["client"].rpartition(":")[0] for op in await self._activity(others)})

    async def _activity(self, match: Document) -> list[Document]:
        """Connections and open transactions of the Lowtide processes that use this database."""
        pipeline = [
            {"$currentOp": {"idleSessions": True, "idleConnections": True}},
            {"$match": {"appName": {"$regex": f"^{self._family}"}}},
            {"$match": match},
        ]
        answer = await self._client.admin.command("aggregate", 1, pipeline=pipeline, cursor={})
        return list(answer["cursor"]["firstBatch"])

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Reader]:
        async with await self._client.start_session(snapshot=True) as session:
            reader = MongoReader(self._database, session)
            # The first read fixes the moment, but only if its collection exists, as this one does.
            await reader.entries(STAMPS, Span(), limit=1)
            yield reader

    async def rewrite(self, table: Table[Any], span: Span, limit: int) -> list[str]:
        async def work(session: Session) -> list[str]:
            # If another writes one of these first, the transaction fails and reads it again.
            commit = Commit()
            for record in await MongoReader(self._database, session).scan(table, span, limit=limit):
                commit.put(table, record)
            if commit:
                writes = documents.to_writes(commit, self._database.name)
                await self._write(session, commit, *writes)
            return list(commit.writes.get(table, ()))

        return await self._transact(work, limit)

    async def drop_unused_indexes(self, table: Table[Any]) -> None:
        collection = self._database[table.name]
        with deadline(None):
            declared = set(map(field_of, table.indexes))
            for name in set(await collection.index_information()) - declared:
                if name.startswith(documents.INDEX_PREFIX):  # the operator made any others
                    with unless(failures.INDEX_NOT_FOUND):
                        await collection.drop_index(name)

    async def clear(self, table: Table[Any]) -> None:
        with deadline(None):
            await self._database.drop_collection(table.name)
        await self.prepare([table])

    async def close(self) -> None:
        if self._transactions:  # each has a deadline, and would fail under a closed client
            await asyncio.wait(self._transactions)
        # Closing says goodbye to the server, and so waits for one that is down.
        with pymongo.timeout(1), suppress(errors.PyMongoError):
            await asyncio.to_thread(self._client.close)


def _weight(commit: Commit) -> int:
    """How many usual records it takes as long to write as."""
    records = [swap.record for swap in commit.swaps]
    records += (record for written in commit.writes.values() for record in written.values())
    return len(records) + len(msgspec.msgpack.encode(records)) // _BYTES_LIKE_A_RECORD
