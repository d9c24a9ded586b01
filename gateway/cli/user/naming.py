"""Finds what a person means by an id, the start of one, or a link."""

import re
from collections.abc import Iterable

from gateway.cli.client import Client
from lowtide.errors import UserError

_WHOLE_ALERT_ID = re.compile(r"[0-9a-z]+-[0-9a-f]{12}")
_NAMED_MAX = 5


def is_link(given: str) -> bool:
    return not re.fullmatch(r"[0-9a-z-]+", given)


def product_id(client: Client, given: str, lists: Iterable[str] = ("alerts", "products")) -> str:
    """An alert's id stands for its product. A prefix is looked for in `lists`."""
    if is_link(given):
        return str(client.call("GET", "products", "lookup", url=given)["product_id"])
    if "-" in given:
        id = client.call("GET", "alerts", alert_id(client, given))["product_id"]
        if id is None:
            raise UserError(f"alert {given} is not on a product")
        return str(id)
    try:
        return str(client.call("GET", "products", given)["product_id"])
    except UserError:
        own = (each["product_id"] for name in lists for each in client.every(name))
        return only((id for id in own if id and id.startswith(given)), "product", given)


def alert_id(client: Client, given: str) -> str:
    """A link or a product's id stands for your only alert on that product."""
    if _WHOLE_ALERT_ID.fullmatch(given):
        return given
    start = product_id(client, given) if is_link(given) else given
    ids = (
        each["alert_id"]
        for each in client.every("alerts")
        if each["alert_id"].startswith(start) or each["product_id"] == start
    )
    return only(ids, "alert", given)


def whole_id(client: Client, kind: str, given: str, **query: object) -> str:
    """For a kind that the API lists. What starts none of its ids is left to the server."""
    found = []
    for page in client.pages("GET", f"{kind}s", **query):
        found += [id for each in page[f"{kind}s"] if (id := each[f"{kind}_id"]).startswith(given)]
        if given in found:
            return given
    return only(found, kind, given) if given and found else given


def only(ids: Iterable[str], kind: str, given: str) -> str:
    found = sorted(set(ids))
    if not found:
        raise UserError(f"you have no {kind} {given}")
    if len(found) > 1:
        named = ", ".join(found[:_NAMED_MAX]) + (", ..." if len(found) > _NAMED_MAX else "")
        raise UserError(f"{given} fits {len(found)} {kind}s; give one of {named}")
    return found[0]
