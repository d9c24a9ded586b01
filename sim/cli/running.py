"""Runs a simulation that starts a server, shows its progress and prints its report."""

import sys
import time
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn, Protocol, TypeVar

import click

from lowtide.errors import UserError
from lowtide.terminal import Progress, print_json

R = TypeVar("R")

in_process_option = click.option("--in-process", is_flag=True, help="Run the server without Ray.")


class Report(Protocol):
    @property
    def passed(self) -> bool: ...

    def text(self) -> str: ...


def play(test: Coroutine[Any, Any, R]) -> R:
    import asyncio
    import signal

    import aiohttp
    import uvloop

    from sim.harness.client import Refused
    from sim.harness.server import ServerFault

    async def run_until_told_to_stop() -> R:
        # Cancelling stops the server, which dying outright would leave running.
        task = asyncio.create_task(test)
        for stop in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
        return await task

    try:
        return uvloop.run(run_until_told_to_stop())
    except asyncio.CancelledError:
        raise click.Abort from None
    except (ServerFault, Refused, aiohttp.ClientError, TimeoutError) as error:
        for note in getattr(error, "__notes__", ()):
            click.echo(note, err=True)
        cause = str(error) or "the server stopped answering"
        raise UserError(f"The test could not go on: {cause}") from None


def finish(report: Report, as_json: bool, **more: object) -> NoReturn:
    import msgspec

    if as_json:
        print_json(
            msgspec.to_builtins(report) | msgspec.to_builtins(more) | {"passed": report.passed}
        )
    else:
        click.echo(report.text())
    sys.exit(0 if report.passed else 1)


def progress() -> Callable[[str], None]:
    """A line that starts another stage, named before its colon, is always shown."""
    lines, stage = Progress(time.monotonic), ""

    def show(line: str) -> None:
        nonlocal stage
        previous, stage = stage, line.partition(":")[0]
        lines.show(line, at_once=stage != previous)

    return show


def hosting_options(command: Callable[..., None]) -> Callable[..., None]:
    shops = click.option(
        "--shops",
        type=click.IntRange(1, 10_000),
        default=1,
        help="Spread the products over this many shops, each on a loopback address of its own.",
    )
    https = click.option("--https/--http", default=True, help="What the shops speak.")
    return shops(https(command))
