"""What the `lowtide catalog` commands share: finding the catalog that a person names."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from functools import wraps
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.user.terms import number
from lowtide.errors import UserError


class Catalogs:
    """Calls about one catalog."""

    def __init__(self, name: str, client: Client) -> None:
        self.client = client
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


@click.group()
def catalog() -> None:
    """Compare items across shops. CATALOG is a name or an id."""


def catalog_command(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """A command whose first argument names a catalog."""

    def declare(function: Callable[..., None]) -> click.Command:
        @catalog.command(name, cls=JsonCommand)
        @click.argument("named", metavar="CATALOG")
        @wraps(function)
        def run(named: str, client: Client, **options: Any) -> None:
            function(Catalogs(named, client), **options)

        return run

    return declare


def day(text: str | None, option: str = "date") -> str | None:
    try:
        return text and date.fromisoformat(text).isoformat()
    except ValueError:
        raise UserError(f"--{option}: {text!r} is not a date such as 2027-01-04") from None
