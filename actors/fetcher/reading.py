"""Turns a fetched page into a result, skipping the parse when the page has not changed."""

import asyncio
from functools import lru_cache, partial

import msgspec

from actors.budget.protocol import Order
from actors.fetcher.visit import Page
from lowtide.ids import digest
from lowtide.observations import Failure, Observation, Unchanged, Validators, observe
from lowtide.reading import READER_VERSION, Hints, Reading, extract, fingerprint, unchanged
from lowtide.verification.corrections import with_choice

# A page this large takes long enough to parse that other requests would miss their tokens.
_THREAD_FROM_BYTES = 1_500_000


def hints_of(order: Order, shop: Hints) -> Hints:
    return with_choice(_with_places(shop, order.won_places, order.corrected_places), order.choice)


@lru_cache(maxsize=1024)
def _with_places(hints: Hints, won: tuple[str, ...], corrected: tuple[str, ...]) -> Hints:
    return msgspec.structs.replace(hints, won_places=won, corrected_places=corrected)


@lru_cache(maxsize=1024)
def reader_key(hints: Hints) -> str:
    """What is learned at a shop is left out, or each lesson would have every page read again."""
    settled = msgspec.json.encode(_with_places(hints, (), ()))
    return f"{READER_VERSION}.{digest(settled.decode(), 4)}"


def usable_validators(order: Order, hints: Hints) -> Validators | None:
    """A new reader or new hints might read the same page differently."""
    known = order.validators
    return known if known and known.reader == reader_key(hints) else None


async def read(
    page: Page, order: Order, known: Validators | None, hints: Hints, *, audit: bool
) -> tuple[Observation | Unchanged | Failure, bool]:
    """With `audit`, read in full whatever the shortcut says, and tell if it was wrong."""
    response = page.response
    body = response.body
    same = bool(known and known.fingerprint and unchanged(body, known.fingerprint))
    if known and same and not audit:
        return Unchanged(known.order), False

    redirected = page.url.partition("#")[0] != order.url.partition("#")[0]
    reading = await read_in_full(page, hints)
    says = _says(reading)
    validators = Validators(order.number, reader_key(hints), says, fingerprint(body, reading))
    result = observe(reading, page.url, hints, redirected=redirected, validators=validators)
    return result, bool(known and same and known.says != says)


async def read_in_full(page: Page, hints: Hints) -> Reading:
    body, content_type = page.response.body, page.response.headers.get("content-type")
    parse = partial(extract, body, page.url, content_type=content_type, hints=hints)
    return await asyncio.to_thread(parse) if len(body) > _THREAD_FROM_BYTES else parse()


def _says(reading: Reading) -> str:
    offers = [(each.price, each.availability) for each in reading.variants]
    offers.append((reading.price, reading.availability))
    return digest(" ".join(f"{price and price.normalize()} {stock}" for price, stock in offers), 4)
