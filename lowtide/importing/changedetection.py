"""A changedetection.io backup: its watches, their rules, and their history.

Each watch has a folder named by its id. Newer releases keep the watch there as `watch.json`; older
ones list all watches in `url-watches.json`. A history index has lines of "time,file", and each
snapshot of a price watch reads "In Stock: True - Price: 12.5", perhaps under Brotli.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import PureWindowsPath
from typing import IO, Any, TypeVar

import brotli
import msgspec
from msgspec import Struct, field

from lowtide.alerts.rules import Below, Follow, Move, Rise, Rule, SoldOut, Stock
from lowtide.importing.cells import SheetError
from lowtide.importing.entries import Entry, Past, PastPrice, Rejected, Wish
from lowtide.reading.currencies import meanings_of
from lowtide.reading.model import Availability

T = TypeVar("T")

_OLD_INDEX = "url-watches.json"
_PART_BYTES_MAX = 100 << 20
_SNAPSHOT_BYTES_MAX = 4096
_SNAPSHOT = re.compile(r"In Stock: (\w+) - Price: (\d{1,12}(?:\.\d+)?)?")
_STOCK: dict[str, Availability] = {"True": "in_stock", "False": "out_of_stock"}


class _Limits(Struct):
    price_change_min: Decimal | None = None
    price_change_max: Decimal | None = None
    price_change_threshold_percent: Decimal | None = None
    follow_price_changes: bool | None = True
    in_stock_processing: str | None = "in_stock_only"  # or "all_changes", or "off"


class _Watch(Struct):
    url: str
    processor: str | None = None
    paused: bool = False
    notification_muted: bool = False
    conditions: list[Any] | None = None
    tags: list[str] | None = None
    restock: dict[str, Any] | None = None
    restock_settings: _Limits | None = None


class _Tag(Struct):
    title: str | None = None
    overrides_watch: bool | None = None
    restock_settings: _Limits | None = None
    processor_config_restock_diff: _Limits | None = None  # its name in newer releases


class _Application(Struct):
    tags: dict[str, _Tag] = field(default_factory=dict)


class _OldIndex(Struct):
    watching: dict[str, msgspec.Raw] = field(default_factory=dict)
    settings: dict[str, _Application] = field(default_factory=dict)


def is_backup(file: IO[bytes]) -> bool:
    try:
        names = zipfile.ZipFile(file).namelist()
    except zipfile.BadZipFile:
        return False
    return any(name == _OLD_INDEX or name.endswith("/watch.json") for name in names)


def read_backup(file: IO[bytes]) -> Iterator[Entry]:
    backup = _Backup(zipfile.ZipFile(file))
    try:
        old = backup.json(_OLD_INDEX, _OldIndex) or _OldIndex()
    except ValueError as error:
        raise SheetError(f"{_OLD_INDEX} in the backup is damaged: {error}") from None
    ids = [name.partition("/")[0] for name in backup.names if name.endswith("/watch.json")]
    old_tags = old.settings.get("application", _Application()).tags
    # An upgraded installation keeps its old index, with watches that were since deleted.
    for id in ids or old.watching:
        try:
            watch = backup.json(f"{id}/watch.json", _Watch) or msgspec.json.decode(
                old.watching[id], type=_Watch
            )
            tags = [
                backup.json(f"{tag}/tag.json", _Tag) or old_tags.get(tag)
                for tag in watch.tags or ()
            ]
            yield from _read_watch(backup, id, watch, [tag for tag in tags if tag])
        except ValueError as error:
            yield Rejected(f"watch {id[:40]}", f"it is damaged: {error}")


class _Backup:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.names = dict.fromkeys(archive.namelist())

    def read(self, name: str, limit: int = _PART_BYTES_MAX) -> bytes | None:
        if name not in self.names:
            return None
        try:
            with self._archive.open(name) as part:
                data = part.read(limit)
            if name.endswith(".br"):
                return bytes(brotli.Decompressor().process(data, output_buffer_limit=limit))
        except (zipfile.BadZipFile, zlib.error, brotli.error, RuntimeError, EOFError) as error:
            raise ValueError(f"{name}: {error}") from None
        return data

    def json(self, name: str, shape: type[T]) -> T | None:
        data = self.read(name)
        return None if data is None else msgspec.json.decode(data, type=shape)


def _rules(limits: _Limits, currencies: tuple[str, ...]) -> Iterator[Rule | str]:
    """Text says what is left out."""
    if limits.follow_price_changes:
        percent = _within(limits.price_change_threshold_percent, 100)
        bounds = ((Below, limits.price_change_min), (Rise, limits.price_change_max))
        amounts = [(kind, amount) for kind, amount in bounds if _within(amount, 10**12)]
        yield from (kind(amount=amount, currencies=currencies) for kind, amount in amounts)
        if not amounts:
            yield Move(percent=percent)
        elif percent:
            yield f"its least change of {percent.normalize():f}% was left out"
    if limits.in_stock_processing in ("in_stock_only", "all_changes"):
        yield Stock(after_selling_out=True)
    if limits.in_stock_processing == "all_changes":
        yield SoldOut()


def _within(number: Decimal | None, limit: int) -> Decimal | None:
    return number if number and number.is_finite() and 0 < number < limit else None


def _read_watch(backup: _Backup, id: str, watch: _Watch, tags: list[_Tag]) -> Iterator[Entry]:
    where = f"the watch of {watch.url[:200]}"
    if watch.processor != "restock_diff":
        yield Rejected(where, "it watches text, not a price; track its link if it is a product")
        return
    apart = backup.json(f"{id}/restock_diff.json", dict[str, _Limits]) or {}
    limits = apart.get("restock_diff") or watch.restock_settings or _Limits()
    if tag := next((tag for tag in tags if tag.overrides_watch), None):
        limits = tag.processor_config_restock_diff or tag.restock_settings or _Limits()
    currencies = meanings_of(str((watch.restock or {}).get("currency") or ""))
    names, paused = (
        tuple(t.title for t in tags if t.title),
        watch.paused or watch.notification_muted,
    )
    for rule in list(_rules(limits, currencies)) or [Follow()]:
        if isinstance(rule, str):
            yield Rejected(where, rule)
        else:
            yield Wish(where, watch.url, rule, tags=names, paused=paused)
    if watch.conditions:
        yield Rejected(where, "its conditions were left out, so its alerts fire without them")

    index = backup.read(f"{id}/history-restock_diff.txt") or backup.read(f"{id}/history.txt") or b""
    for time, path in re.findall(r"(?m)^(\d{1,11}),(.+?)\s*$", index.decode(errors="replace")):
        name = f"{id}/{PureWindowsPath(path).name}"  # which splits at either kind of slash
        text = (
            backup.read(name, _SNAPSHOT_BYTES_MAX)
            or backup.read(f"{name}.br", _SNAPSHOT_BYTES_MAX)
            or b""
        )
        found = _SNAPSHOT.match(text.decode(errors="replace"))
        amount = Decimal(found[2] or 0) or None if found else None
        if found and (amount or found[1] == "False"):
            yield Past(
                where,
                watch.url,
                PastPrice(int(time) * 1000, amount, currencies, _STOCK.get(found[1])),
            )
        else:
            yield Rejected(f"{where} at {time}", "its snapshot is missing or holds no price")
