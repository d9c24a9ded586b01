"""A report that waits on its product for a fetch, or for a second witness, to settle it."""

from collections.abc import Iterator

from msgspec import Struct

from lowtide.crowd.trust import Finding
from lowtide.times import HOUR, MINUTE

PROMPT = 10 * MINUTE  # a later fetch says nothing about whether a report was true
WITNESS_WAIT = HOUR
CLAIMS_MAX = 8


class Claim(Struct, frozen=True, array_like=True):
    install: str
    network: str  # a digest of its /24 or /48
    cents: int
    at: int
    trusted: bool
    order: int  # the first fetch order that was made after it
    public: bool = False  # Lowtide already showed this price to anyone who asked


Claims = tuple[Claim, ...]


def add_claim(claims: Claims, claim: Claim) -> Claims:
    """One for each install. When there are too many, the trusted and then the earliest stay."""
    live = [c for c in claims if claim.at - c.at <= WITNESS_WAIT]
    for own in [c for c in live if c.install == claim.install]:
        # Otherwise a liar could take a lie back, or keep it newer than any fetch.
        if not own.public and claim.at - own.at <= PROMPT:
            return tuple(live)
        live.remove(own)
    return tuple(sorted([*live, claim], key=lambda c: (not c.trusted, c.public))[:CLAIMS_MAX])


def seconded(claims: Claims, claim: Claim) -> bool:
    return claim.trusted and any(
        other.trusted
        and other.cents == claim.cents
        and other.install != claim.install
        and other.network != claim.network
        and claim.at - other.at <= WITNESS_WAIT
        for other in claims
    )


def findings(
    claims: Claims, before: int | None, fetched: int | None, at: int
) -> Iterator[tuple[str, Finding]]:
    """What a fetch shows about each install. `before` is the price that was confirmed until it."""
    for claim in claims:
        prompt = at - claim.at <= PROMPT
        if claim.cents == fetched:
            # A report too old to count against its install must not count for it either.
            news = prompt and fetched != before and not claim.public
            yield claim.install, Finding.NEWS if news else Finding.ECHO
        # If the price has moved at all, it may have been anything when the person looked.
        elif prompt and fetched == before:
            yield claim.install, Finding.CONTRADICTED
