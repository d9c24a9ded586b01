"""`lowtide sim quotes`, `replay` and `fanout`: the matcher at full size."""

from typing import IO, Any

import click

from lowtide.errors import UserError
from lowtide.terminal import json_option
from sim.cli.running import finish, in_process_option, play, progress


@click.command(context_settings={"show_default": True})
@click.option("--rules", type=click.IntRange(1, 10_000_000), default=1_000_000)
@click.option("--symbols", type=click.IntRange(1, 100_000), default=5000)
@click.option("--rate", type=click.IntRange(20, 100_000), default=10_000, help="Quotes a second.")
@click.option("--seconds", type=click.IntRange(1, 600), default=60)
@in_process_option
@click.option("--seed", default=0)
@json_option
def quotes(as_json: bool, **given: Any) -> None:
    """Stream quotes at a real server, and time each notification at its webhook.

    The rules are seeded into the data folder while the server is stopped. Exits with 1 if a
    sample of them fires otherwise than under the oracle.
    """
    from sim.scenarios.quotes.load import Plan, run

    if given["rate"] > 400 * given["symbols"]:
        raise UserError("--rate may be at most 400 quotes a second for each symbol")
    finish(play(run(Plan(**given), progress())), as_json)


@click.command(context_settings={"show_default": True})
@click.argument("file", type=click.File("rb"))
@click.option("--rules", type=click.IntRange(1, 1_000_000), default=10_000)
@click.option("--bars", type=click.IntRange(1), help="Play only the last so many.")
@click.option("--seed", default=0)
@json_option
def replay(file: IO[bytes], rules: int, bars: int | None, seed: int, as_json: bool) -> None:
    """Play a file of daily bars under random rules, through the real shard and matcher.

    Exits with 1 unless every rule fires exactly as under the oracle, which knows nothing
    of jumps and splits: the file must have no move of over 25%.
    """
    from lowtide.quotes.files import read_bars
    from sim.scenarios.quotes.replay import replay

    (found,) = read_bars(file, "REPLAY").bars.values()
    if len(found) < 2:
        raise UserError("the file needs two bars or more")
    backfilled = max(len(found) - (bars or len(found)), 1)
    finish(play(replay(found, backfilled, rules, seed, progress())), as_json)


@click.command(context_settings={"show_default": True})
@click.option("--alerts", type=click.IntRange(1, 5_000_000), default=200_000)
@click.option("--users", type=click.IntRange(1, 200_000), default=1000, help="Each has a webhook.")
@click.option("--notifiers", type=click.IntRange(1, 16), default=1, help="Each can use one core.")
@in_process_option
@json_option
def fanout(as_json: bool, **given: Any) -> None:
    """Drop one price that very many alerts watch, and time them to inboxes and webhooks.

    Exits with 1 if a notification is lost or repeated.
    """
    from sim.scenarios.fanout import Plan, run

    finish(play(run(Plan(**given), progress())), as_json)
