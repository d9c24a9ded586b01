"""A cache that any gateway may write, since all would write the same picture."""

from msgspec import Struct

from storage.ports import Table


class Picture(Struct, frozen=True):
    id: str  # a digest of its address at the shop
    expires_at: int
    webp: str  # in base64; empty if the shop gave none that can be shown


PICTURES = Table("pictures", Picture, lambda p: p.id)
PICTURES_BY_EXPIRY = PICTURES.time_index("expiry", lambda p: p.expires_at)
