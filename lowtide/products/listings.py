"""A product's side of the catalogs that list it: it is fetched for runs, and reports its offers."""

from msgspec.structs import replace

from lowtide.observations import Details, Failure, Observation, Unchanged
from lowtide.products import schedule, verification
from lowtide.products.events import Events, ListingMoved, ListWanted, OfferMade
from lowtide.products.offers import Amount, Identity, Listed, Offer, Terms, shares_gtin, terms_of
from lowtide.products.product import Product, Sighting
from lowtide.reading import READER_VERSION
from lowtide.settings import Shop
from lowtide.times import MINUTE
from lowtide.verification.quarantine import REASONS

_TRIES_PER_RUN = 3
_REPEAT_WITHIN = 2 * MINUTE  # an order that seems lost is issued again after one
_LISTINGS_MAX = 1000


def enlist(product: Product, asked: Listed, rank: int, shop: Shop) -> Events:
    listings, listed = product.listings, asked
    old = next((x for x in listings.links if (x.item, x.url) == (asked.item, asked.url)), None)
    if old is None and len(listings.links) >= _LISTINGS_MAX:
        return []
    if listings.offer is None and product.confirmed is not None:
        listings.offer = confirmed_offer(product, None, shop)
    last = listings.offer
    events: Events = []
    if last and asked.run and last.at >= asked.since:
        # Another link to it has been fetched for this run already.
        events.append(OfferMade(asked, last))
        listed = replace(asked, run=None)
    elif asked.run or (asked.tracked and product.schedule.order == 0 and last is None):
        verification.read_in_full(product)  # "unchanged" would not vouch for the other amounts
        schedule.want_in_turn(product, rank)
        if asked.by_list and not product.watchers and (tile := product.leads.tile):
            events.append(ListWanted(tile.page))
    elif old is None and last:
        events.append(OfferMade(asked, last))
    if old is not None and not asked.run:
        listed = replace(old, tracked=asked.tracked, level=asked.level, owner=asked.owner)
    if listed != old:
        listings.links = (*(each for each in listings.links if each is not old), listed)
    return events


def unlist(product: Product, item: str, url: str) -> None:
    _keep(product, tuple(x for x in product.listings.links if (x.item, x.url) != (item, url)))


def withdraw(product: Product, item: str, url: str, run: int, now: int) -> None:
    """A run was cancelled. The fetch that it asked for is dropped, unless another run wants it."""
    links = product.listings.links
    asked = [each for each in links if (each.item, each.url, each.run) == (item, url, run)]
    product.listings.links = tuple(_answered(each) if each in asked else each for each in links)
    if asked and not any(each.run for each in product.listings.links):
        schedule.leave_turn(product, now)


def hand_over(product: Product, to: str, at: int, url: str | None = None) -> Events:
    """Give another product all of its listings, or those of one link."""
    return move(product, [x for x in product.listings.links if url in (None, x.url)], to, at)


def move(product: Product, moved: list[Listed], to: str, at: int) -> Events:
    _keep(product, tuple(each for each in product.listings.links if each not in moved))
    return [ListingMoved(listed, to, at) for listed in moved]


def fetched(
    product: Product, result: Observation | Unchanged | Failure, at: int, shop: Shop
) -> Events:
    """After an outcome has been applied, and the product's next fetch set."""
    if product.merged_into:
        return hand_over(product, product.merged_into, at)
    again, hold = False, product.hold
    if isinstance(result, Failure):
        offer = replace(
            _blank(product, at, "fetch", shop),
            quality="rejected",
            cause=result.cause.value,
            reason=result.reason[:500],
        )
        again = not result.cause.lasting
    elif isinstance(result, Observation) and hold is not None:
        offer = replace(
            _blank(product, at, "fetch", shop),
            quality="quarantined",
            reason=REASONS[hold.doubt],
            cents=result.cents,
            currency=result.currency,
            availability=result.availability,
            terms=terms_of(result),
            identity=_identity(product, result.details, result),
        )
        again = not hold.firm
    else:
        offer = confirmed_offer(product, result if isinstance(result, Observation) else None, shop)
    if _is_repeat(product, offer):
        product.listings.offer = offer
        return []
    events = _report(product, offer, again=again)
    if tries := [each.tries for each in product.listings.links if each.run]:
        verification.read_in_full(product)
        look_at = hold.look_at if hold and again else 0
        schedule.retry_at(
            product, max(at + schedule.retry_wait(shop) * max(min(tries), 1), look_at)
        )
    return events


def fed(product: Product, shop: Shop) -> Events:
    """After a feed's price has been confirmed."""
    if not product.listings.links:
        return []
    return _report(
        product, replace(confirmed_offer(product, None, shop), source="feed"), again=False
    )


def tiled(product: Product, seen: Sighting, shop: Shop) -> Events:
    """A believed tile answers the runs that take one. No other link ever hears of its price."""
    links, last = product.listings.links, product.listings.offer
    answered = [each for each in links if each.run and each.by_list and each.since <= seen.at]
    if not answered:
        return []
    details = replace(product.details, title=product.details.title or seen.title)
    known = last is not None and last.quality == "accepted"
    offer = replace(
        _blank(product, seen.at, "list", shop),
        cents=seen.row.cents,
        currency=seen.currency,
        availability=seen.row.availability,
        identity=last.identity if last and known else _identity(product, details, None),
    )
    product.listings.links = tuple(_answered(x) if x in answered else x for x in links)
    if not any(each.run for each in product.listings.links):
        schedule.after_list(product, seen.at, shop)
    return [OfferMade(each, offer) for each in answered]


def _answered(listed: Listed) -> Listed:
    return replace(listed, run=None, since=0, tries=0, by_list=False)


def _keep(product: Product, links: tuple[Listed, ...]) -> None:
    listings = product.listings
    listings.links, listings.offer = links, listings.offer if links else None


def _report(product: Product, offer: Offer, *, again: bool) -> Events:
    """A run is given one answer for each link: the last, if it was retried."""
    kept: list[Listed] = []
    events: Events = []
    for listed in product.listings.links:
        if listed.run and offer.at < listed.since:
            kept.append(listed)
        elif listed.run and again and listed.tries + 1 < _TRIES_PER_RUN:
            kept.append(replace(listed, tries=listed.tries + 1))
        else:
            events.append(OfferMade(listed, offer))
            kept.append(_answered(listed))
    product.listings.links = tuple(kept)
    if events:
        product.listings.offer = offer
    return events


def _is_repeat(product: Product, offer: Offer) -> bool:
    """Nobody asked for this fetch: a run's order was issued twice, as after a restart."""
    last = product.listings.offer
    if last is None or product.watchers or any(x.run for x in product.listings.links):
        return False
    return offer.at - last.at < _REPEAT_WITHIN and replace(last, at=offer.at) == offer


def confirmed_offer(product: Product, seen: Observation | None, shop: Shop) -> Offer:
    now, last = product.confirmed, product.listings.offer
    assert now is not None
    from_feed = product.shown is not None and product.shown.source == "feed"
    identity, terms = _identity(product, product.details, seen), Terms()
    if seen is not None:
        terms = terms_of(seen)
    elif last is not None and last.quality == "accepted":
        identity = last.identity
        terms = last.terms if last.cents == now.cents else terms
        terms = terms if last.availability == now.availability else replace(terms, stock_raw=None)
    elif product.public.shipping is not None:  # read before any catalog listed it
        terms = Terms(shipping=Amount(product.public.shipping, ""))
    return replace(
        _blank(product, now.at, "feed" if from_feed else "fetch", shop),
        cents=now.cents,
        currency=product.currency,
        availability=now.availability,
        terms=terms,
        identity=identity,
    )


def _blank(product: Product, at: int, source: str, shop: Shop) -> Offer:
    ending = product.host.rpartition(".")[2]
    country = ending.upper() if len(ending) == 2 and ending.isalpha() else None
    return Offer(product.id, product.url, at, source, READER_VERSION, shop.hints.locale or country)


def identity_of(product: Product) -> Identity:
    """What its page said when it was last read."""
    return _identity(product, product.details, None)


def _identity(product: Product, page: Details, seen: Observation | None) -> Identity:
    shared = product.parent is not None and product.public.gtin is None
    if seen is not None:
        shared = shares_gtin(seen)
    shared = shared and page.gtin is not None
    codes = page.sku, page.mpn, page.gtin
    return Identity(page.title, product.variant, page.brand, *codes, shared, page.condition)
