"""Answers from the API: as JSON, or with amounts and times as a person reads them."""

from datetime import datetime

import click

from lowtide.terminal import print_json


def wants_json() -> bool:
    return bool(click.get_current_context().params["as_json"])


def exit_if_json(document: object) -> None:
    """Under `--json`, prints the document and ends the command."""
    if wants_json():
        print_json(document)
        raise click.exceptions.Exit


def money(cents: int | None, currency: str | None) -> str | None:
    from lowtide.money import format_money

    return None if cents is None or currency is None else format_money(cents, currency)


def local_time(time: str | None) -> str | None:
    return time and f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"
