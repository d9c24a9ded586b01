"""`lowtide catalog find`: looking for a catalog's items at a rival shop."""

import sys
import time
from typing import Any

import click

from gateway.cli.catalog.client import Catalogs, catalog_command
from gateway.cli.output import exit_if_json, local_time, wants_json
from lowtide.errors import UserError
from lowtide.terminal import Progress, plain, print_json, print_table

_POLL_S = 1
_PROGRESS = (
    "{pages_read:,} of {pages:,} lists and {products_read:,} of {products:,} products read: "
    "{linked:,} linked, {in_review:,} in review"
)


@catalog_command("find")
@click.argument("shop_url", required=False)
@click.option("--wait/--no-wait", default=True, help="Whether to follow the search to its end.")
@click.option("--stop", is_flag=True, help="End the search of this shop. Its links stay.")
def find(own: Catalogs, shop_url: str | None, wait: bool, stop: bool) -> None:
    """Look for the catalog's items at a rival, now and daily, and link what matches.

    With no SHOP_URL, list the searches. Exits with 1 if the search has a problem.
    """
    if stop:
        own.client.call("DELETE", "searches", _named(own, shop_url)["search_id"])
    elif shop_url is None:
        _list(own.call("GET", "searches")["searches"])
    else:
        found = own.call("POST", "searches", body={"url": shop_url})
        found = _follow(own, found) if wait else found
        _show(own, found)
        sys.exit(found["state"] == "done" and found["problem"] is not None)


def _named(own: Catalogs, shop_url: str | None) -> Any:
    def site(text: str) -> str:
        return text.lower().rpartition("://")[2].partition("/")[0].removeprefix("www.")

    if shop_url is None:
        raise UserError("--stop needs the SHOP_URL")
    for each in own.call("GET", "searches")["searches"]:
        if site(shop_url) in (each["shop"].lower(), site(each["url"])):
            return each
    raise UserError(f"{shop_url} is not being searched for this catalog")


def _follow(own: Catalogs, found: Any) -> Any:
    progress = Progress(time.monotonic)
    progress.show(
        plain(f"Searching {found['shop']}. It goes on if you stop waiting."), at_once=True
    )
    while found["state"] != "done":
        time.sleep(_POLL_S)
        found = own.client.call("GET", "searches", found["search_id"])
        progress.show(plain(found["problem"] or _PROGRESS.format_map(found)))
    return found


def _show(own: Catalogs, found: Any) -> None:
    if wants_json():
        print_json(found)
    elif found["state"] != "done":
        click.echo("The search has begun; `lowtide catalog find` with no shop shows its progress.")
    else:
        lines = (
            _PROGRESS.format_map(found),
            found["unreadable"] and f"{found['unreadable']:,} products could not be read.",
            found["left_out"] and f"{found['left_out']:,} links were past a search's limits.",
            found["problem"] or (found["trouble"] and f"Not read: {found['trouble']}"),
            found["in_review"] and "`lowtide catalog review` shows what waits for you.",
            f"It looks again at {local_time(found['next_at'])}.",
        )
        click.echo("\n".join(map(plain, filter(None, lines))))


def _list(searches: list[Any]) -> None:
    exit_if_json(searches)
    rows = (
        (
            *(s["shop"], s["state"], f"{s['products_read']:,} of {s['products']:,}"),
            *(s["linked"], s["in_review"], local_time(s["next_at"]), s["problem"]),
        )
        for s in searches
    )
    print_table(("SHOP", "STATE", "PRODUCTS", "LINKED", "IN REVIEW", "NEXT", "PROBLEM"), rows)
