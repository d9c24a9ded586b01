"""Turns a fetched page into a result, skipping the parse when the page has not changed."""

import asyncio
from enum import Enum, auto
from functools import lru_cache, partial

import msgspec

from actors.budget.protocol import Job, Order
from actors.fetcher.intake import Intake
from actors.fetcher.visit import Page
from lowtide.ids import digest
from lowtide.observations import Failure, Observation, Unchanged, Validators, observe
from lowtide.reading import READER_VERSION, Hints, Reading, extract, fingerprint, unchanged
from lowtide.verification.corrections import with_choice

# A page this large takes long enough to parse that other requests would miss their tokens.
_THREAD_FROM_BYTES = 3_000_000
# A comparison that fails doubles the cost of a page, so after a few in vain it is seldom tried.
_TRIES = 3
_RETRY_EVERY = 10


def hints_of(order: Order, shop: Hints) -> Hints:
    places = order.last_place, order.won_places, order.corrected_places
    return with_choice(_with_places(shop, *places), order.choice)


@lru_cache(maxsize=1024)
def _with_places(
    hints: Hints, last: str, won: tuple[str, ...], corrected: tuple[str, ...]
) -> Hints:
    return msgspec.structs.replace(
        hints, last_place=last, won_places=won, corrected_places=corrected
    )


class Shortcut(Enum):
    BELIEVED = auto()
    AUDITED = auto()  # the page is read in full whatever it says
    OFF = auto()

    @classmethod
    def of(cls, job: Job, known: Validators | None, *, audit: bool) -> "Shortcut":
        if not job.shortcut:
            return cls.OFF
        before = known and known.fingerprint
        is_suspended = before and before.layout in job.suspended_layouts
        return cls.AUDITED if audit or is_suspended else cls.BELIEVED


@lru_cache(maxsize=1024)
def reader_key(hints: Hints) -> str:
    """What is learned at a shop is left out, or each lesson would have every page read again."""
    settled = msgspec.json.encode(_with_places(hints, "", (), ()))
    return f"{READER_VERSION}.{digest(settled.decode(), 4)}"


def usable_validators(order: Order, hints: Hints) -> Validators | None:
    """A new reader or new hints might read the same page differently."""
    known = order.validators
    return known if known and known.reader == reader_key(hints) else None


async def read(
    page: Page,
    order: Order,
    known: Validators | None,
    hints: Hints,
    shortcut: Shortcut,
    intake: Intake,
) -> tuple[Observation | Unchanged | Failure, str | None]:
    """Also gives the layout in which the shortcut proved wrong, if it did."""
    response = page.response
    body = response.body
    before = known.fingerprint if known and shortcut is not Shortcut.OFF else None
    same = before is not None and unchanged(body, before, page.url, hints)
    if known and same and shortcut is Shortcut.BELIEVED:
        return Unchanged(known.order), None

    redirected = page.url.partition("#")[0] != order.url.partition("#")[0]
    reading = await read_in_full(page, hints, intake)
    says = _says(reading)
    moved = known is not None and known.says != says
    taken, in_vain = None, 0
    if shortcut is not Shortcut.OFF:
        in_vain = 0 if same or known is None else known.in_vain + (not moved)
        # Reading a clipping pays only on a page whose markup has been seen to change for nothing.
        by_values = bool(in_vain or (before and before.values))
        if in_vain < _TRIES or in_vain % _RETRY_EVERY == 0:
            taken = fingerprint(body, reading, page.url, hints, by_values=by_values, earlier=before)
    validators = Validators(order.number, reader_key(hints), says, taken, in_vain=in_vain)
    result = observe(reading, page.url, hints, redirected=redirected, validators=validators)
    return result, before.layout if before and same and moved else None


async def read_in_full(page: Page, hints: Hints, intake: Intake | None = None) -> Reading:
    body, content_type = page.response.body, page.response.headers.get("content-type")
    parse = partial(extract, body, page.url, content_type=content_type, hints=hints)
    if len(body) <= _THREAD_FROM_BYTES:
        return parse()
    return await (intake.in_thread(parse) if intake else asyncio.to_thread(parse))


def _says(reading: Reading) -> str:
    offers = [(each.price, each.availability) for each in reading.variants]
    offers.append((reading.price, reading.availability))
    return digest(" ".join(f"{price and price.normalize()} {stock}" for price, stock in offers), 4)
