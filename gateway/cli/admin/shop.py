"""`lowtide shop`: an admin's controls over one shop."""

import json
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, local_time
from lowtide.errors import UserError
from lowtide.terminal import plain

_PAIRS = ("hints", "headers", "cookies")


@click.command(cls=JsonCommand)
@click.argument("name")
@click.option("--pause/--resume", "paused", default=None, help="Stop or go on fetching.")
@click.option("--limit", "requests_per_second", type=float, help="Requests a second.")
@click.option("--min-interval", metavar="TIME", help="Between checks, with budget to spare.")
@click.option("--hot-interval", metavar="TIME", help="Promised for hot products.")
@click.option("--tracked-interval", metavar="TIME", help="Promised for all tracked products.")
@click.option("--min-alert-interval", metavar="TIME", help="The least that an alert may ask for.")
@click.option("--path", "paths", multiple=True, help="Fetch only under this path. Repeatable.")
@click.option("--hint", "hints", multiple=True, metavar="NAME=VALUE", help="A reading hint.")
@click.option("--header", "headers", multiple=True, metavar="NAME=VALUE", help="Sent to the shop.")
@click.option("--cookie", "cookies", multiple=True, metavar="NAME=VALUE", help="Sent to the shop.")
@click.option("--endpoint", metavar="TEMPLATE", help="JSON to read, such as /api/{slug}.json.")
@click.option("--render/--no-render", default=None, help="Use a browser on pages with no price.")
@click.option("--feed", metavar="URL", help="A price feed, CSV or JSON.")
@click.option("--feed-link", metavar="TEMPLATE", help="For rows with no link, such as /p/{sku}.")
@click.option("--feed-interval", metavar="TIME", help="Such as 1h.")
@click.option("--discover/--no-discover", default=None, help="Find products in its sitemaps.")
@click.option("--sitemap", "sitemaps", multiple=True, metavar="URL", help="Repeatable.")
@click.option("--discover-interval", metavar="TIME", help="Such as 1d.")
@click.option("--lists/--no-lists", default=None, help="Take leads from its category pages.")
@click.option("--list", "list_pages", multiple=True, metavar="URL", help="One to read. Repeatable.")
@click.option("--reset", is_flag=True, help="Go back to the settings file.")
@click.option("--new", is_flag=True, help="Set up a host that has no product yet.")
def shop(name: str, reset: bool, new: bool, client: Client, **options: Any) -> None:
    """Show or change how a shop is fetched and read. NAME is its name or host.

    An empty value takes back a hint, header or cookie, and turns off an endpoint or feed.
    """
    given: dict[str, Any] = {
        field: None if value == () else value for field, value in options.items()
    }
    old = {} if new else client.call("GET", "shops", name)
    for field in _PAIRS:
        if given[field]:
            kept = {} if reset else old.get(field, {})
            pairs = kept | dict(_pair(text, typed=field == "hints") for text in given[field])
            given[field] = {key: value for key, value in pairs.items() if value != ""}
    if body := {field: value for field, value in given.items() if reset or value is not None}:
        controls = client.call("PATCH", "shops", name, body=body)
    else:
        controls = client.call("GET", "shops", name)
    polls = client.call("GET", "shops", name, "polls")["polls"]
    exit_if_json(controls | {"polls": polls})
    changes = [f"{field} = {value}" for field, value in controls.items() if field != "shop"]
    click.echo(plain(f"{controls['shop']}: {'; '.join(changes) or 'as in the settings file'}"))
    for poll in polls:
        click.echo(plain(f"{poll['kind']} {poll['url']}: {_state(poll)}"))
        for reason in poll["reasons"]:
            click.echo(f"  {plain(reason)}")


def _state(poll: dict[str, Any]) -> str:
    if not poll["polled_at"]:
        return "not read yet"
    counts = f"{poll['records']:,} taken, {poll['skipped']:,} left out"
    return f"{poll['problem'] or counts} ({local_time(poll['polled_at'])})"


def _pair(text: str, *, typed: bool) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"{text!r} must have the form NAME=VALUE")
    if not (typed and (value in ("true", "false", "[]") or value.startswith('["'))):
        return name, value
    try:
        return name, json.loads(value)
    except ValueError:
        raise UserError(f'{name} must be a list such as ["a", "b"]') from None
