import re
from datetime import datetime
from typing import IO, Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time, wants_json
from gateway.cli.user.alerts import print_alert
from gateway.cli.user.terms import level, term_options, terms_body
from lowtide.errors import UserError
from lowtide.terminal import print_table

_SYMBOLS_PER_CALL = 1000
_BARS_PER_CALL = 10_000
_METRICS = ("price", "open", "sma", "ema", "rsi", "change", "price_vs_sma", "price_vs_ema")

_encoding_option = click.option(
    "--encoding", default="utf-8", help="Of a text file that is not UTF-8, such as cp1252."
)


@click.group(cls=ListingGroup)
def symbols(client: Client) -> None:
    """List the symbols that have quotes, add some, or set an alert on one."""
    found = list(client.every("symbols"))
    if found or wants_json():
        _print(found)
    else:
        click.echo("No symbols. Add one with `lowtide symbols add AAPL`.")


def _print(found: list[dict[str, Any]]) -> None:
    exit_if_json({"symbols": found})
    print_table(
        ("SYMBOL", "PRICE", "QUOTED", "BARS", "HOURS", "NAME", "PROBLEM"),
        (
            (
                each["symbol"],
                each["price"] and f"{each['price']} {each['currency'] or ''}".strip(),
                local_time(each["quoted_at"]),
                each["bars"],
                f"{each['hours']} {each['time_zone']}",
                each["name"],
                each["problem"],
            )
            for each in found
        ),
    )
    for each in found:
        for ahead in (split for split in each["splits"] if not split["applied"]):
            click.echo(
                f"{each['symbol']} will split {ahead['new']}:{ahead['old']} on {ahead['date']}."
            )


@symbols.command()
@click.argument("symbol")
@click.option("--name", help="Such as Apple Inc.")
@click.option("--currency", help="Such as USD.")
@click.option("--time-zone", help="Such as America/New_York.")
@click.option("--hours", help='"09:30-16:00 NYSE", "Sun-Thu 10:00-15:00" or "always".')
def add(client: Client, **given: str | None) -> None:
    """Add a symbol, or change what is known of it."""
    _print(client.call("PUT", "symbols", body={"symbols": [given]})["symbols"])


@symbols.command("import", cls=ClientCommand)
@click.argument("file", type=click.File("rb"))
@_encoding_option
def import_symbols(file: IO[bytes], encoding: str, client: Client) -> None:
    """Add the symbols in a CSV or XLSX file: symbol, name, currency, time zone and hours."""
    from lowtide.quotes.files import read_symbols

    rows = read_symbols(_seekable(file), encoding)
    for start in range(0, len(rows), _SYMBOLS_PER_CALL):
        client.call("PUT", "symbols", body={"symbols": rows[start : start + _SYMBOLS_PER_CALL]})
    click.echo(f"Added or updated {len(rows):,} symbols.")


@symbols.command(cls=ClientCommand)
@click.argument("file", type=click.File("rb"))
@click.option("--symbol", help="Whose bars they are, unless the file has a column for it.")
@_encoding_option
@click.option("--decimal", type=click.Choice([".", ","]), help="What 1.299 or 1,299 means.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="What 01/02/2026 means.")
def backfill(file: IO[bytes], symbol: str | None, client: Client, **how: Any) -> None:
    """Load daily bars from a CSV or XLSX file: date, open, high, low and close. Nothing fires."""
    from lowtide.quotes.files import read_bars
    from lowtide.quotes.values import to_date, to_text

    found = read_bars(_seekable(file), symbol, **how)
    for name, bars in found.bars.items():
        rows = [
            {"date": str(to_date(bar.day))}
            | {part: to_text(getattr(bar, part)) for part in ("open", "high", "low", "close")}
            for bar in bars
        ]
        for start in range(0, len(rows), _BARS_PER_CALL):
            some = rows[start : start + _BARS_PER_CALL]
            client.call("POST", "symbols", name, "bars", body={"bars": some})
        span = f"from {rows[0]['date']} to {rows[-1]['date']}"
        click.echo(f"{name}: {len(rows):,} bars {span}, closing at {rows[-1]['close']}.")
    if lines := found.without_close:
        click.echo(f"Left out {len(lines):,} rows with no close, the first on line {lines[0]}.")


def _seekable(file: IO[bytes]) -> IO[bytes]:
    if not file.seekable():
        raise UserError("give a file's name, since a pipe cannot be read as a spreadsheet")
    return file


@symbols.command()
@click.argument("symbol")
@click.option("--metric", type=click.Choice(_METRICS), default="price", show_default=True)
@click.option("--period", type=int, help="In daily bars, for an average or the RSI.")
@click.option("--above", metavar="VALUE")
@click.option("--below", metavar="VALUE")
@click.option("--equal", metavar="VALUE", help="On touching or crossing it.")
@term_options
def alert(symbol: str, metric: str, period: int | None, client: Client, **given: Any) -> None:
    """Hear when a symbol's price or indicator reaches a value.

    For change (since the previous close), price_vs_sma and price_vs_ema it is a percentage.
    """
    if period is not None and metric in ("price", "open", "change"):
        raise UserError("--period goes with --metric sma, ema, rsi, price_vs_sma or price_vs_ema")
    rule = {"metric": metric, "period": period} | level(given, metric)
    made = client.call("POST", "alerts", body={"symbol": symbol} | rule | terms_body(given))
    print_alert(made)


@symbols.command()
@click.argument("symbol")
@click.option("--range", "period", default="1y", show_default=True, help="7d, 3m, 1y or all.")
def history(symbol: str, period: str, client: Client) -> None:
    """Show a symbol's prices, in today's shares."""
    found = client.call("GET", "symbols", symbol, "history", range=period)
    exit_if_json(found)
    if not found["segments"]:
        click.echo(f"{found['symbol']} has no prices in that range.")
        return
    rows = (
        (
            row.get("first_date") or local_time(row["from"]),
            row.get("last_date") or local_time(row["to"]),
            *map(row.get, ("price", "low", "high")),
        )
        for row in found["segments"]
    )
    print_table(("FROM", "TO", "PRICE", "LOW", "HIGH"), rows)


@symbols.command()
@click.argument("symbol")
@click.argument("ratio")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The first day of the new prices.")
def split(symbol: str, ratio: str, date: datetime | None, client: Client) -> None:
    """Record a split. RATIO is new shares for old, such as 4:1, or 1:10 for a reverse split.

    "none" cancels those that were recorded ahead.
    """
    if ratio == "none":
        _print([client.call("DELETE", "symbols", symbol, "splits")])
        return
    if not (shares := re.fullmatch(r"([0-9]{1,9})(?::|/|-for-)([0-9]{1,9})", ratio)):
        raise UserError(f"give the ratio as new shares for old, such as 4:1, not {ratio!r}")
    body = {"new": int(shares[1]), "old": int(shares[2]), "date": date and str(date.date())}
    _print([client.call("POST", "symbols", symbol, "splits", body=body)])


@symbols.command()
@click.argument("symbol")
def release(symbol: str, client: Client) -> None:
    """Accept as real a move that looked like a split."""
    _print([client.call("POST", "symbols", symbol, "release")])
