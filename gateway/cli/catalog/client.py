"""What the `lowtide catalog` commands share: finding the catalog that a person names."""

from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import data_option
from gateway.cli.user.terms import number
from lowtide.errors import UserError
from lowtide.terminal import json_option


class Catalogs:
    """Calls about one catalog."""

    def __init__(self, name: str, data: Path | None, as_json: bool) -> None:
        self.client, self.as_json = Client(data), as_json
        found = [
            each
            for each in self.client.every("catalogs")
            if name.casefold() in (each["catalog_id"], each["name"].casefold())
        ]
        if len(found) != 1:
            count = f"{len(found)} catalogs are" if found else "no catalog is"
            raise UserError(f"{count} called {name}; `lowtide catalog list` gives their ids")
        self.view: dict[str, Any] = found[0]
        self.id: str = self.view["catalog_id"]

    def call(self, method: str, *path: str, **given: Any) -> Any:
        return self.client.call(method, "catalogs", self.id, *path, **given)

    def pages(self, method: str, name: str, **query: Any) -> Iterator[Any]:
        cursor = None
        while True:
            yield (page := self.call(method, name, cursor=cursor, **query))
            if not (cursor := page["next"]):
                return

    def item(self, sku: str) -> str:
        from lowtide.catalog.model import item_id

        id = item_id(self.id, sku)
        try:
            self.client.call("GET", "items", id)
        except UserError as error:
            raise UserError(str(error).replace(id, f"with the SKU {sku}")) from None
        return id

    def cents(self, amount: str, option: str) -> int:
        from lowtide.money import to_cents

        return to_cents(Decimal(number(amount, option, "64.99")), self.view["currency"])


def catalog_command(
    name: str, group: click.Group | None = None
) -> Callable[[Callable[..., None]], click.Command]:
    """A command whose first argument names a catalog."""

    def declare(function: Callable[..., None]) -> click.Command:
        @click.argument("named", metavar="CATALOG")
        @data_option
        @json_option
        @wraps(function)
        def run(named: str, data: Path | None, as_json: bool, **options: Any) -> None:
            function(Catalogs(named, data, as_json), **options)

        return group.command(name)(run) if group else click.command(name)(run)

    return declare


def day(text: str | None, option: str = "date") -> str | None:
    try:
        return text and date.fromisoformat(text).isoformat()
    except ValueError:
        raise UserError(f"--{option}: {text!r} is not a date such as 2027-01-04") from None
