"""A person says which of a page's amounts is the price."""

from typing import Annotated

from msgspec import Meta, Struct

from actors.core.messages import Choose, Copy
from gateway.api.limits import limit_fetches
from gateway.api.operation import Call, Input, Problem, Reply, operation
from gateway.api.products.checks import read_now
from gateway.api.products.operations import ProductView, known_product
from gateway.api.products.previews import get_preview
from lowtide.money import VALUE_MAX, format_money, minor_digits
from lowtide.observations import Failure, cents_of, offered
from lowtide.products import Product
from lowtide.reading import Candidate, Hints
from lowtide.verification.corrections import Choice
from storage.queries import find
from storage.tables.products import EVIDENCE

_NAMED_MAX = 5

Amounts = dict[int, Candidate]  # by cents, likeliest first


class NewChoice(Input):
    cents: Annotated[int, Meta(ge=1, le=VALUE_MAX)]


class CandidateView(Struct):
    cents: int
    currency: str
    digits: int  # of the currency, after the decimal point
    label: str
    caption: str  # the words beside it on the page


class Candidates(Struct):
    candidates: list[CandidateView]


@operation("GET", "/products/{id}/candidates")
async def list_candidates(call: Call, id: str) -> Candidates:
    """The amounts that may be chosen, likeliest first. A page not read lately is fetched."""
    amounts = await _amounts(call, await known_product(call, id))
    return Candidates(
        [
            CandidateView(cents, currency, minor_digits(currency), each.label, each.caption)
            for cents, each in amounts.items()
            if (currency := each.currency)
        ]
    )


@operation("POST", "/products/{id}/choice", 200, 202)
async def choose_price(call: Call, id: str, body: NewChoice) -> Reply[ProductView]:
    """Read the price where the page has this amount, from now on. 202 if the fetch is yet to land.

    An admin corrects the shared product. Anyone else gets a copy of their own, with another
    `product_id`, and their alerts move to it.
    """
    return await choose(call, await known_product(call, id), body, for_everyone=call.user.admin)


@operation("DELETE", "/products/{id}/choice", 200, 202)
async def withdraw_choice(call: Call, id: str) -> Reply[ProductView]:
    """Leave it to the reader again."""
    product = await known_product(call, id)
    if product.verification.choice is None:
        raise Problem(404, f"no price has been chosen for product {id}")
    if product.owner is None and not call.user.admin:
        raise Problem(403, "only an admin may withdraw a choice that holds for everyone")
    return await _submit(call, Choose(product.id, None))


async def choose(
    call: Call, product: Product, body: NewChoice, *, for_everyone: bool
) -> Reply[ProductView]:
    amounts = await _amounts(call, product, wanted=body.cents)
    if body.cents not in amounts:
        raise Problem(422, f"`cents`: {_not_among(amounts)}")
    choice = Choice.of(amounts[body.cents], body.cents)
    if for_everyone or product.owner is not None:
        return await _submit(call, Choose(product.id, choice))
    if product.problem is None and product.last_price == body.cents:
        return await _outcome(call, product.id)  # a copy would only cost the shop more requests
    return await _submit(call, Copy(product.id, call.user.id, product.url, choice))


async def _submit(call: Call, command: Choose | Copy) -> Reply[ProductView]:
    await limit_fetches(call)
    applied = await call.service.command_sender.submit([command])
    return await _outcome(call, command.subject, applied)


async def _outcome(call: Call, id: str, applied: bool = True) -> Reply[ProductView]:
    preview = await get_preview(call, id)
    assert preview.product is not None
    return Reply(200 if applied and not preview.pending else 202, preview.product)


async def _amounts(call: Call, product: Product, wanted: int | None = None) -> Amounts:
    """From the stored reading if that is recent and has the wanted amount, else from the shop."""
    service = call.service
    evidence = await find(service.db, EVIDENCE, product.id)
    stored = _by_cents(product, evidence.candidates if evidence else ())
    lately = service.clock.now() - service.settings.shop_at(product.host).min_interval
    is_recent = evidence is not None and evidence.at >= lately
    if product.visited_only or (is_recent and wanted in (None, *stored)):
        return stored
    found = await read_now(call, product.url, Hints())
    if not isinstance(found, Failure):
        return _by_cents(product, offered(found)) or stored
    if not stored:
        raise Problem(409, f"the page cannot be read now: {found.reason}")
    return stored


def _by_cents(product: Product, candidates: tuple[Candidate, ...]) -> Amounts:
    """An amount that stands in several places is read at the likeliest of them."""
    amounts: Amounts = {}
    for each in candidates:
        cents = cents_of(each.amount, each.currency)
        if cents and product.currency in (None, each.currency):
            amounts.setdefault(cents, each)
    return amounts


def _not_among(amounts: Amounts) -> str:
    named = [format_money(cents, each.currency or "") for cents, each in amounts.items()]
    found = ", ".join(named[:_NAMED_MAX]) + (" and more" if len(named) > _NAMED_MAX else "")
    return f"Lowtide does not find that amount on the page; it finds {found or 'none'}"
