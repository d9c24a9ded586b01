"""Reads a product as format 1 stored it: the fields of all its parts, side by side."""

from typing import Any

import msgspec

from lowtide.products.product import Leads, Listings, Price, Product, Schedule, Verification

_PARTS = {
    "schedule": Schedule,
    "price": Price,
    "verification": Verification,
    "leads": Leads,
    "listings": Listings,
}
_READER = "3"  # the only version that wrote this format
_RENAMED = {"era": "fetch_generation", "listed": "links"}


def upgrade(flat: dict[str, Any]) -> Product:
    fields = {_RENAMED.get(name, name): value for name, value in flat.items()}
    if hold := fields.get("hold"):
        if hold.get("verdict") == "rejected":
            fields["rejected"] = [hold["cents"]] if hold["cents"] else []
        else:
            hold["looks"] = [[hold["cents"] or 0, hold["at"]]]
    if "merged_into" in fields:
        # Format 1 also merged links that only looked alike. Waking makes the shard notice.
        fields |= {"merge_in_doubt": True, "lane": "new", "wake_at": 0}
    elif "confirmed" in fields:
        # It gave a product its page's canonical link as a name, while showing a user's own link.
        fields["names_in_doubt"] = True
    fields["reader"] = _READER
    fields.pop("validators", None)  # no shop had proved them
    for name, part in _PARTS.items():
        names = part.__struct_encode_fields__
        fields[name] = {own: fields.pop(own) for own in names if own in fields}
    return msgspec.convert(fields, Product, str_keys=True)
