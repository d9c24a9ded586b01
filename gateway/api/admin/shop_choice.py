"""An admin extends one product's choice to its whole shop, after seeing what that would change."""

from msgspec import Struct
from msgspec.structs import replace

from gateway.api.admin.shops import NewControls, get_controls, set_controls
from gateway.api.operation import Access, Call, Problem, Reply, operation
from gateway.api.products.operations import shared_product
from lowtide.observations import cents_of
from lowtide.products import Product
from lowtide.reading import Hints
from lowtide.scheduling.shop_state import Controls
from lowtide.verification.corrections import Choice
from storage.ports import Span
from storage.queries import pages
from storage.tables.products import EVIDENCE, PRODUCTS_BY_DUE

_JUDGED_MAX = 5000
_LISTED_MAX = 100


class Affected(Struct):
    product_id: str
    title: str
    currency: str | None
    old_cents: int | None
    new_cents: int | None  # null if its page has no such place, so that it would have no price


class Effect(Struct):
    """Judged by the last reading that was kept of each of the shop's other products."""

    shop: str
    place: str
    products: list[Affected]  # the first 100 of `changed`
    changed: int = 0
    unchanged: int = 0
    unknown: int = 0  # no reading is kept of a product that nobody tracks
    complete: bool = True  # false if the shop has too many products to judge them all


@operation("GET", "/products/{id}/choice/shop", access=Access.ADMIN)
async def preview_shop_choice(call: Call, id: str) -> Effect:
    """What would change if all of the shop's pages were read at this product's chosen place."""
    chosen, choice = await _chosen(call, id)
    db, shop = call.service.db, call.service.settings.shop_at(chosen.host)
    effect = Effect(shop.name, choice.where, [])
    for host in dict.fromkeys((chosen.host, *shop.hosts)):
        async for page in pages(db, PRODUCTS_BY_DUE, Span.under(host)):
            if effect.changed + effect.unchanged + effect.unknown >= _JUDGED_MAX:
                effect.complete = False
                return effect
            others = [each for each in page if not (each.owner or each.verification.choice)]
            kept = await db.get(EVIDENCE, [each.id for each in others])
            effect.unknown += len(others) - len(kept)
            for product in (each for each in others if each.id in kept):
                there = filter(choice.names, kept[product.id].candidates)
                _count(effect, product, next((cents_of(c.amount, c.currency) for c in there), None))
    return effect


@operation("POST", "/products/{id}/choice/shop", 200, 202, access=Access.ADMIN)
async def extend_choice(call: Call, id: str) -> Reply[Controls]:
    """Read all of the shop's pages at this product's chosen place, each from its next check on."""
    product, choice = await _chosen(call, id)
    kept = (await get_controls(call, product.host)).hints or Hints()
    hints = replace(kept, chosen_signal=choice.signal, chosen_place=choice.place)
    return await set_controls(call, product.host, NewControls(hints=hints))


async def _chosen(call: Call, id: str) -> tuple[Product, Choice]:
    product = await shared_product(call, id)
    if product.verification.choice is None:
        raise Problem(409, "choose this product's price first")
    return product, product.verification.choice


def _count(effect: Effect, product: Product, cents: int | None) -> None:
    if cents == product.last_price:
        effect.unchanged += 1
        return
    effect.changed += 1
    if len(effect.products) < _LISTED_MAX:
        before = product.last_price
        effect.products.append(Affected(product.id, product.name, product.currency, before, cents))
