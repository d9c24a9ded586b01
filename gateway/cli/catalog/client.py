"""What the `lowtide catalog` commands share: finding the catalog that a person names."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.user.naming import only
from gateway.cli.user.terms import cents
from lowtide.errors import UserError


class Catalogs:
    """Calls about one catalog."""

    def __init__(self, name: str, client: Client) -> None:
        self.client = client
        every = list(self.client.every("catalogs"))
        found = [c for c in every if name.casefold() in (c["catalog_id"], c["name"].casefold())]
        if not found and name and (ids := [c for c in every if c["catalog_id"].startswith(name)]):
            only((each["catalog_id"] for each in ids), "catalog", name)
            found = ids
        if len(found) != 1:
            count = f"{len(found)} catalogs are" if found else "no catalog is"
            raise UserError(f"{count} called {name}; `lowtide catalog list` gives their ids")
        self.view: dict[str, Any] = found[0]
        self.id: str = self.view["catalog_id"]

    def call(self, method: str, *path: str, **given: Any) -> Any:
        return self.client.call(method, "catalogs", self.id, *path, **given)

    def item(self, sku: str) -> str:
        """The id of the item with this SKU, or else of the one whose id starts so."""
        from lowtide.catalog.model import item_id, items_prefix

        id, start = item_id(self.id, sku), items_prefix(self.id)
        try:
            self.client.call("GET", "items", id)
        except UserError as error:
            if not (sku.startswith(start) or (len(sku) > 3 and start.startswith(sku))):
                raise UserError(str(error).replace(id, f"with the SKU {sku}")) from None
            near = self.call("GET", "items", sku=sku[len(start) :])["items"]
            return only((x["item_id"] for x in near if x["item_id"].startswith(sku)), "item", sku)
        return id

    def cents(self, amount: str, option: str) -> int:
        return cents(amount, option, self.view["currency"])


limit_option = click.option(
    "--limit", type=click.IntRange(1, 1000), default=100, help="Items to show. Default: 100."
)


@click.group()
def catalog() -> None:
    """Compare items across shops. CATALOG is a name, an id or the start of one."""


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
