"""Shows the products of a category page, and tracks those that a person picks."""

import re
import sys
from contextlib import suppress
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import together
from gateway.cli.output import exit_if_json, wants_json
from lowtide.errors import UserError
from lowtide.terminal import plain, print_table

CHECK_TIMEOUT_S = 150  # the server waits up to two minutes for room in the shop's limit

_LINKS_PER_CALL = 1000
_MAYBE_LIST = ("not_a_product", "shell")

Offer = dict[str, Any]

list_options = together(
    click.option("--pick", metavar="all|1,4-6", help="For a category page: which products."),
    click.option("--pages", type=click.IntRange(1, 200), help="How many of its pages to read."),
)


def print_offers(offers: list[Offer]) -> None:
    print_table(
        ("N", "PRICE", "PRODUCT", "LINK"),
        ((n, _price(each), each.get("title"), each["url"]) for n, each in enumerate(offers, 1)),
    )


def _price(offer: Offer) -> str:
    amount = f"{'from ' * offer.get('is_from', 0)}{offer['price']} {offer.get('currency', '')}"
    return amount.strip() + ", sold out" * (offer.get("availability") == "out_of_stock")


def list_at(client: Client, url: str) -> tuple[list[Offer], bool] | None:
    """The first page, if a link leads to a list. A product's preview serves as its first fetch."""
    with suppress(UserError):  # tracking the link will meet the same trouble, and report it
        preview = client.call("POST", "previews", body={"url": url})
        if preview["pending"]:  # at a new shop, robots.txt takes the first turn
            preview = client.call("GET", "previews", preview["product"]["product_id"])
        if preview["cause"] in _MAYBE_LIST:
            offers, goes_on = read_list(client, url, 1)
            return (offers, goes_on) if offers else None
    return None


def read_list(client: Client, url: str, pages: int) -> tuple[list[Offer], bool]:
    """The offers, and whether the list goes on."""
    client.timeout_s = CHECK_TIMEOUT_S
    offers: dict[str, Offer] = {}
    for number in range(1, pages + 1):
        checked = client.call("POST", "checks", body={"url": url})
        if checked["reading"] is None:
            raise UserError(f"page {number} of the list: {checked['problem']}")
        listed, known = checked["reading"].get("listed") or {}, len(offers)
        offers |= {offer["url"]: offer for offer in listed.get("offers", ())}
        # Past their end, some lists repeat a page for ever.
        if len(offers) == known or not (url := listed.get("next_url", "")):
            return list(offers.values()), False
    return list(offers.values()), True


def track_list(
    client: Client, offers: list[Offer], goes_on: bool, pick: str | None, terms: dict[str, object]
) -> None:
    """Empty `terms` track the prices with no alert."""
    if not offers:
        raise UserError("that page lists no products with a price")
    if pick is None:
        if not wants_json():
            print_offers(offers)
        more = " It goes on: --pages N reads more." * goes_on
        if wants_json() or not sys.stdin.isatty():
            raise UserError(f"this page lists products; add --pick all, or --pick 1,4-6.{more}")
        pick = click.prompt(f"{more} Track which (all, or such as 1,4-6)".strip())
    urls = [offers[number - 1]["url"] for number in _numbers(pick, len(offers))]
    result: dict[str, list[Any]] = {}
    for start in range(0, len(urls), _LINKS_PER_CALL):
        part = urls[start : start + _LINKS_PER_CALL]
        if terms:
            answer = client.call("POST", "alerts", "bulk", body={"product_urls": part} | terms)
        else:
            answer = client.call("POST", "products", body={"urls": part})
        result = {name: result.get(name, []) + found for name, found in answer.items()}
    exit_if_json(result)
    if terms:
        had = f", and {len(result['existing'])} that you had already" * bool(result["existing"])
        click.echo(f"New alerts: {len(result['added'])}{had}. See `lowtide alerts`.")
    else:
        click.echo(f"Products tracked, with no alert: {len(urls)}. See `lowtide products`.")
    for refused in result.get("refused", ()):
        click.echo(plain(f"Left out {refused['url']}: {refused['reason']}"))
    if goes_on:
        click.echo("The list goes on: --pages N reads more of it.")


def _numbers(pick: str, count: int) -> list[int]:
    if pick.strip().lower() == "all":
        return list(range(1, count + 1))
    numbers: set[int] = set()
    for part in pick.replace(",", " ").split() or [""]:
        span = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= count:
            raise UserError(f"pick `all`, or numbers from 1 to {count} such as 1,4-6; not {part!r}")
        numbers.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return sorted(numbers)
