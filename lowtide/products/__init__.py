"""A product, and every transition that it can make.

`product` holds the record. `outcomes`, `feeds`, `leads`, `reports`, `listings` and `commands` say
what each kind of input does to it, and return `events` for the shard to carry out. A shard reads a
product afresh in every turn and commits it or forgets it, so transitions change it in place.
"""

from lowtide.products.product import Product

__all__ = ["Product"]
