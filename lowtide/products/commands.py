"""What people, sitemaps and other products ask of a product. Repeating any of it is harmless."""

from msgspec.structs import replace

from lowtide.observations import Details, Observation, Sibling
from lowtide.products import identity, price, schedule, verification
from lowtide.products.events import Events, EvidenceSeen
from lowtide.products.product import Conditions, Product, Schedule
from lowtide.reading.model import Availability
from lowtide.rewinding import Rewind, is_ahead
from lowtide.scheduling.lanes import TIERS, Lane
from lowtide.settings import Shop
from lowtide.urls import host_of
from lowtide.verification.corrections import Choice


def create(id: str, url: str, lane: Lane, since: int) -> Product:
    return Product(id, url, host_of(url), Schedule(lane, since))


def create_sibling(id: str, first: Product, sibling: Sibling, at: int) -> Product:
    product = create(id, sibling.url, Lane.UNTRACKED, at)
    product.details = Details(first.details.title, first.details.image, sku=sibling.sku)
    return product


def create_copy(id: str, shared: Product, owner: str, url: str, now: int) -> Product:
    """It starts with no history, since its owner says that the shared prices are misread."""
    product = create(id, url, Lane.NEW, now)
    product.owner, product.copy_of, shared.copied = owner, shared.id, True
    product.details, product.variant = shared.details, shared.variant
    return product


def choose(product: Product, choice: Choice | None, conditions: Conditions) -> Events:
    events, last = verification.choose(product, choice, conditions), product.confirmed
    if product.visited_only and choice and last and choice.cents != last.cents:
        # There will be no fetch, and the amount comes from a page that the owner sent in.
        place = choice.where
        seen = Observation(choice.cents, product.currency, last.availability, place=place)
        events += price.correct(
            product, _as_chosen(product, seen), conditions.now, conditions, "visit"
        )
    return events


def describe_sibling(product: Product, seen: Observation, sibling: Sibling) -> bool:
    """Take what another variant's page says of it. False if its row there is no lead."""
    product.variant = sibling.name
    listed = identity.as_sibling(seen, sibling)
    # A row is what the page declares, and a chosen place may say otherwise.
    if listed is None or product.verification.choice:
        return False
    if product.currency not in (None, seen.currency):
        return False
    if product.confirmed is None:
        price.describe(product, listed)
    return True


def add_again(product: Product, rank: int) -> None:
    """Somebody wants a product that is known, but may never have been fetched."""
    if product.schedule.lane is Lane.UNTRACKED and product.confirmed is None:
        schedule.want_in_turn(product, rank)


def discover(product: Product, url: str) -> bool:
    """The shop's sitemap has this link. False if that is no news."""
    is_news = url == product.url and not product.discovered
    product.discovered |= is_news
    return is_news


def check(product: Product, conditions: Conditions, *, urgent: bool) -> None:
    """Fetch it, and emit a change even if nothing moved."""
    product.price.announce = True
    if urgent:
        schedule.want_priority(product, conditions)
    elif product.schedule.lane in TIERS:
        schedule.want_in_turn(product, conditions.now)


def keep_interval(product: Product, shop: Shop) -> None:
    """An alert's own interval is met by extra checks, so it takes nothing that is promised."""
    if asked := product.watch.interval(shop.min_alert_interval):
        product.schedule.pace = min(asked, product.schedule.pace or asked)


def witness(product: Product, conditions: Conditions) -> None:
    """Read it again: if the shop's new layout gives the known price, it is being read rightly."""
    if product.confirmed is not None and product.hold is None:
        verification.read_in_full(product)
        schedule.want_priority(product, conditions)


def visit(
    product: Product, owner: str, seen: Observation, at: int, conditions: Conditions
) -> Events:
    """A page that a private product's owner sent in. No events means that it was not taken."""
    if seen.cents == 0 or product.currency not in (None, seen.currency or product.currency):
        return []
    product.owner = owner
    price.describe(product, seen)
    seen = _as_chosen(product, seen)
    if verification.corrects(product, seen, conditions):
        events = price.correct(product, seen, at, conditions, "visit")
    else:
        verification.note_reading(product, seen, at)
        events = price.confirm(product, seen.cents, seen.availability, at, conditions, "visit")
    return [EvidenceSeen(at, seen.candidates), *events]


def _as_chosen(product: Product, seen: Observation) -> Observation:
    """A page that was sent in has no digest of hints, so the chosen place stands for one."""
    choice = product.verification.choice
    return replace(seen, hints=choice.where if choice else "")


def report_own(
    product: Product, cents: int, availability: Availability | None, at: int, conditions: Conditions
) -> Events:
    """A report by a private product's owner."""
    assert product.confirmed is not None
    availability = availability or product.confirmed.availability
    return price.confirm(product, cents, availability, at, conditions, "visit")


def rewind(product: Product, clock: Rewind, shop: Shop) -> None:
    """Corrects its times after the clock has gone back. The shard corrects its history."""
    now, price, listings = clock.now, product.price, product.listings
    if (confirmed := price.confirmed) is not None:
        price.confirmed = replace(confirmed, at=clock.aged(confirmed.at, shop.min_interval))
    schedule.rewind(product, clock, shop, aged=price.confirmed != confirmed)
    verification.rewind(product, clock)
    if (tile := product.leads.tile) is not None and is_ahead(tile.at, now):
        product.leads.tile = None
    product.leads.claims = tuple(c for c in product.leads.claims if not is_ahead(c.at, now))
    listings.links = tuple(replace(x, since=clock.stamp(x.since)) for x in listings.links)
    if (offer := listings.offer) is not None and is_ahead(offer.at, now):
        listings.offer = replace(offer, at=clock.aged(offer.at, shop.min_interval))
