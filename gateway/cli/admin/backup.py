"""`lowtide backup` and `lowtide restore`, which work on the stores and need no server."""

import time
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gateway.cli.options import data_option
from gateway.server.folder import DataFolder, default_path
from lowtide.errors import UserError, explain
from lowtide.terminal import json_option, print_json

if TYPE_CHECKING:
    from lowtide.settings import Settings
    from storage.backup import Progress, Summary

_PROGRESS_S = 1


_file_argument = click.argument("file", type=click.Path(path_type=Path))
_config_option = click.option(
    "--config", type=click.Path(path_type=Path), help="The settings that serve uses."
)


@click.command()
@_file_argument
@data_option
@_config_option
@json_option
def backup(file: Path, data: Path | None, config: Path | None, as_json: bool) -> None:
    """Save everything in FILE. Lowtide may be running."""
    from lowtide.settings import load

    folder = DataFolder(data or default_path())
    _report("Saved", _run(_back_up(load(config), folder.path, file), file), file, as_json)


@click.command()
@_file_argument
@data_option
@_config_option
@click.option("--replace", is_flag=True, help="Discard what the database holds now.")
@json_option
def restore(
    file: Path, data: Path | None, config: Path | None, replace: bool, as_json: bool
) -> None:
    """Fill the database from a backup. Lowtide must be stopped."""
    from lowtide.settings import load

    settings, folder = load(config), DataFolder(data or default_path())
    if not file.is_file():
        raise UserError(f"{file}: there is no such file")
    with folder.locked():
        summary = _run(_restore(settings, folder.path, file, replace), file)
    _report("Restored", summary, file, as_json)


async def _back_up(settings: "Settings", data: Path, file: Path) -> "Summary":
    from storage.backup import back_up
    from storage.stores import DATABASE_FILE, open_database
    from storage.tables import TABLES

    if not (settings.database or (data / DATABASE_FILE).exists()):
        raise UserError(
            f"there is no database in {data}: give the --data or --config that serve has"
        )
    async with open_database(settings, data) as db:
        return await back_up(db, TABLES, file, now=time.time_ns() // 10**6, progress=_progress())


async def _restore(settings: "Settings", data: Path, file: Path, replace: bool) -> "Summary":
    from storage.backup import restore
    from storage.stores import open_database, open_log
    from storage.tables import TABLES

    async with open_database(settings, data) as db, open_log(settings, data) as log:
        if hosts := await db.other_clients():
            raise UserError(
                f"Lowtide is using this database from {', '.join(hosts)}: stop it first"
            )
        return await restore(db, log, TABLES, file, replace=replace, progress=_progress())


def _run(work: Coroutine[Any, Any, "Summary"], file: Path) -> "Summary":
    import asyncio

    from storage.ports import Unavailable

    try:
        return asyncio.run(work)
    except Unavailable as error:
        raise UserError(str(error)) from None
    except OSError as error:
        raise UserError(f"{file}: {explain(error)}") from None


def _progress() -> "Progress":
    due = time.monotonic() + _PROGRESS_S

    def show(stage: str, done: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_S
            click.echo(f"{stage}: {done:,}{f' of {total:,}' if total else ''} records", err=True)

    return show


def _report(verb: str, summary: "Summary", file: Path, as_json: bool) -> None:
    import msgspec

    from lowtide.times import to_datetime

    taken_at, total = to_datetime(summary.taken_at), sum(summary.records.values())
    if as_json:
        answer = {"file": str(file), "taken_at": taken_at, "records": summary.records}
        print_json(msgspec.to_builtins(answer))
    else:
        click.echo(f"{verb} {total:,} records as of {taken_at:%Y-%m-%d %H:%M:%S} UTC: {file}")
