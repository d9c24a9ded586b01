"""Permanent ids, and the slots that decide who owns them.

An id starts with its slot in three hex digits, so a range of slots is a range of keys.
"""

from hashlib import blake2b

SLOTS = 1024


def digest(name: str, size: int = 8) -> str:
    return blake2b(name.encode(), digest_size=size).hexdigest()


def subject_id(kind: str, name: str, *, sibling: str | None = None) -> str:
    """The id of whatever is first known by `name`. `kind` is a letter of its own: p for a
    product, s a symbol, c a catalog, i an item, u a user and x an install.
    """
    hashed = digest(name, 12)
    slot = slot_of(sibling) if sibling else int(hashed[:4], 16) % SLOTS
    return f"{slot:03x}{kind}{hashed[4:]}"


def product_id(url: str) -> str:
    return subject_id("p", url)


def variant_id(url: str, sibling: str) -> str:
    """Of a product that is first known from the list of variants on a sibling's page."""
    return subject_id("p", f"variant {url}", sibling=sibling)


def private_product_id(user: str, url: str) -> str:
    return subject_id("p", f"{user} {url}")


def copy_id(user: str, product: str) -> str:
    """Of a user's own, corrected copy of a shared product. One shard owns both."""
    return subject_id("p", f"{user} copy {product}", sibling=product)


def kind_of(id: str) -> str:
    return id[3:4]


def slot_of(id: str) -> int:
    return int(id[:3], 16)


def part_of(id: str, parts: int) -> int:
    """Which of `parts` equal ranges of slots holds this id."""
    return slot_of(id) * parts // SLOTS


def first_key(part: int, parts: int) -> str:
    """The lowest key of a range of slots; `part == parts` gives the end of the last."""
    return f"{-(-part * SLOTS // parts):03x}"
