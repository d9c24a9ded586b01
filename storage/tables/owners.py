"""How owners keep their place and pass facts to each other."""

from msgspec import Struct

from storage.ports import Position, Table

CARRIED_OVER = "!carried"  # the sender of input left from an earlier layout; it sorts first
DIVIDED = "!divided"  # the sender of a log entry's pieces, when it was too much for one turn
REPLAYED = "!replayed"  # the sender of input that had been set aside
BULK = "~"  # starts the name of a sender's bulk outbox, so that it sorts last


class OwnerEpoch(Struct, frozen=True, omit_defaults=True):
    """Every commit of an owner swaps this record, so one that was replaced cannot commit."""

    name: str
    epoch: int
    version: int
    position: Position | None = None
    latest: int | None = None  # the latest time that it has committed at; 0.1.0 kept none


class HandOff(Struct, frozen=True):
    """Messages that the sender inserts, and the receiver deletes as it applies them."""

    receiver: str
    sender: str
    sequence: str
    messages: str  # a JSON array


class SetAside(Struct, frozen=True):
    """Input that its owner could not process."""

    id: str
    owner: str
    at: int
    reason: str
    input: str  # a JSON array of messages, unless it was too damaged for that


class Layout(Struct, frozen=True, omit_defaults=True):
    """How many owners the slots are split among."""

    shards: int
    notifiers: int
    version: int = 0
    moving: int = 0  # the version at which an unfinished move to these counts began


OWNERS = Table("owners", OwnerEpoch, lambda e: e.name)
HAND_OFFS = Table("hand_offs", HandOff, lambda h: f"{h.receiver}|{h.sender}|{h.sequence}")
SET_ASIDE = Table("set_aside", SetAside, lambda s: s.id)
LAYOUT = Table("layout", Layout, lambda _: "layout")
