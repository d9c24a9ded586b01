"""A record as JSON, which is how SQLite, memory and backups hold it."""

from collections.abc import Callable
from functools import cache

import msgspec

from storage.ports import R, Table

encode = msgspec.json.Encoder().encode


class _Versioned(msgspec.Struct):
    version: int = 0


def version_of(body: bytes) -> int:
    return msgspec.json.decode(body, type=_Versioned).version


@cache
def decoder(table: Table[R]) -> Callable[[bytes | str], R]:
    decode, upgrade = msgspec.json.Decoder(table.record).decode, table.upgrade
    if upgrade is None:
        return decode

    def decode_any_format(body: bytes | str) -> R:
        try:
            return decode(body)
        except msgspec.ValidationError:
            return upgrade(msgspec.json.decode(body))

    return decode_any_format
