"""Records as documents: `_id` is the key, `record` the record, and `by_*` its index entries."""

from typing import Any

import msgspec
from bson import ObjectId
from pymongo import DeleteOne, IndexModel, InsertOne, ReplaceOne, UpdateOne

from storage.ports import Commit, R, Span, Table

Document = dict[str, Any]
Write = InsertOne[Document] | ReplaceOne[Document] | UpdateOne | DeleteOne

INDEX_PREFIX = "by_"


def field_of(index: str | None) -> str:
    return INDEX_PREFIX + index if index else "_id"


def index_models(table: Table[Any]) -> list[IndexModel]:
    # With the key in the index, a scan skips other owners' records without fetching them.
    return [
        IndexModel(
            [(field, 1), ("_id", 1)], name=field, partialFilterExpression={field: {"$gte": ""}}
        )
        for field in map(field_of, table.indexes)
    ]


def to_document(table: Table[R], key: str, record: R) -> Document:
    entries = ((field_of(index), entry(record)) for index, entry in table.indexes.items())
    return {
        "_id": key,
        "record": msgspec.to_builtins(record, str_keys=True, builtin_types=(bytes,)),
        **{field: entry for field, entry in entries if entry is not None},
    }


def to_record(table: Table[R], document: Document) -> R:
    fields = document["record"]
    try:
        return msgspec.convert(fields, table.record, str_keys=True, builtin_types=(bytes,))
    except msgspec.ValidationError:
        if table.upgrade is None:
            raise
        return table.upgrade(fields)


def range_query(
    span: Span, limit: int, index: str | None, reverse: bool = False, keys: Span | None = None
) -> Document:
    field = field_of(index)
    ranges = [(field, span), *([("_id", keys)] if keys else [])]
    return {
        "filter": {
            "$and": [{name: {"$gte": start, "$lt": stop}} for name, (start, stop) in ranges]
        },
        "sort": [(field, -1 if reverse else 1)],
        "hint": field if index else "_id_",
        "limit": limit,
    }


def union_of(table: Table[Any], queries: list[tuple[int, Document]]) -> list[Document]:
    """A pipeline that gives the entries of numbered range queries, each with its number."""
    first, *others = (
        [
            {"$match": query["filter"]},
            {"$sort": dict(query["sort"])},
            {"$limit": query["limit"]},
            {"$project": {"_id": 0, "range": {"$literal": n}, "entry": f"${query['sort'][0][0]}"}},
        ]
        for n, query in queries
    )
    return [*first, *({"$unionWith": {"coll": table.name, "pipeline": each}} for each in others)]


def to_writes(commit: Commit, database: str) -> tuple[list[Write], int]:
    """A commit's writes, and how many will match or add a document if no version is stale.

    Counting spares the server a reply about each write.
    """
    writes: list[Write] = []
    for table, key, version, record in commit.swaps:
        where = f"{database}.{table.name}"
        # A write that changes nothing takes no lock, and so would fence nobody.
        stamp = {"swap": ObjectId()}
        expected = {"_id": key, "record.version": version or {"$in": [0, None]}}
        if record is None:
            writes.append(UpdateOne(expected, {"$set": stamp}, namespace=where))
            writes.append(DeleteOne({"_id": key}, namespace=where))
        elif version is None:
            writes.append(InsertOne(to_document(table, key, record), namespace=where))
        else:
            document = to_document(table, key, record) | stamp
            writes.append(ReplaceOne(expected, document, namespace=where))
    for table, records in commit.writes.items():
        where = f"{database}.{table.name}"
        for key, record in records.items():
            if record is None:
                writes.append(DeleteOne({"_id": key}, namespace=where))
            else:
                document = to_document(table, key, record)
                writes.append(ReplaceOne({"_id": key}, document, upsert=True, namespace=where))
    return writes, sum(isinstance(write, ReplaceOne | UpdateOne) for write in writes)
