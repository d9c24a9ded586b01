"""The simulated shop: moving prices, real shops' misbehaviours, and the truth of what it served."""

from sim.shop.catalog import Catalog, Product
from sim.shop.misbehaviour import Misbehaviour
from sim.shop.observer import Observer, Record, Served
from sim.shop.process import ShopProcess
from sim.shop.site import Shop
from sim.shop.storefront import Storefront

__all__ = [
    "Catalog",
    "Misbehaviour",
    "Observer",
    "Product",
    "Record",
    "Served",
    "Shop",
    "ShopProcess",
    "Storefront",
]
