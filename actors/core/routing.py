"""Finds the present owners of stored messages, whatever their types."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from actors.core.roster import Roster, number_of

SPLIT_ROLES = ("shard", "matcher", "notifier")
UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Addressed(Struct):
    subject: str


def separate(batch: str | bytes) -> list[Raw]:
    """A batch's messages, still encoded. Empty if it is not a JSON array."""
    try:
        return msgspec.json.decode(batch, type=list[Raw])
    except UNDECODABLE:
        return []


def readdress(roster: Roster, role: str, batch: str) -> Iterator[tuple[str, str]]:
    """Each receiver, and its part of the batch."""
    by_receiver: dict[str, list[Raw]] = {}
    for message in separate(batch):
        by_receiver.setdefault(_receiver(roster, role, message), []).append(message)
    if not by_receiver:
        yield f"{role}-0", batch  # whose inbox sets it aside, with the reason
    for receiver, messages in by_receiver.items():
        yield receiver, msgspec.json.encode(messages).decode()


def _receiver(roster: Roster, role: str, message: Raw) -> str:
    if role in SPLIT_ROLES:
        with suppress(ValueError):  # a subject with no slot
            owner = roster.owner(role, msgspec.json.decode(message, type=_Addressed).subject)
            if number_of(owner) < roster.counts[role]:
                return owner
    return f"{role}-0"
